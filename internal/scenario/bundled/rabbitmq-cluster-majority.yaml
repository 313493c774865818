extends: rabbitmq-cluster-partition
description: A quorum queue on five nodes, split into three and two
server: {nodes: 5}
producers: {count: 5}
consumers: {count: 5}
nemesis:
  faults:
    - {kind: split, target: minority, at: 2s, for: 12s}
expect:
  verdict: pass
  absent: [lost]
  why: The three go on, with the leader or a new one. The two can confirm nothing, and catch up after the heal.
