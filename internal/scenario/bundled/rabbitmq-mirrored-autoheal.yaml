description: Jepsen's finding, on RabbitMQ 3.13. A mirrored queue takes messages on both sides of a partition, and autoheal keeps one side
broker: rabbitmq
runtimes: [docker, native]
duration: 26s
server: {name: rabbitmq-3.13, nodes: 3, partitions: autoheal}
queue: {type: mirrored}
# The leader is n1. It gets p1 and p4 and no consumer, so what it confirms alone stays on it.
# Producers wait out the partition on the channel that they have.
producers: {count: 4, rate: 200, timeout: 30s}
consumers: {count: 2, processing: 1ms}
nemesis:
  faults:
    - {kind: split, target: leader, at: 2s, for: 20s}
expect:
  verdict: fail
  anomalies: [lost]
  causes: [split-cluster]
  leader_moves: true
  why: The old leader drops its mirrors and goes on confirming. At the heal it is restarted as the loser, and its messages are thrown away.
  fix: Use a quorum queue, as rabbitmq-cluster-partition does. Setting server.partitions to pause_minority only narrows the gap.
