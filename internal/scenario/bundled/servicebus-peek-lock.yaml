description: Peek-lock receivers under partitions and other network faults
broker: servicebus
runtimes: [docker, builtin, external]
duration: 10s
queue: {lease: 5s}
producers: {count: 2, rate: 100, batch: 2}
consumers: {count: 3}
nemesis:
  gap: 200ms
  faults:
    - {kind: partition, target: consumer, for: 1500ms}
    - {kind: partition, target: producer, direction: to-client, for: 1500ms}
    - {kind: latency, delay: 50ms, jitter: 25ms, for: 600ms}
    - {kind: bandwidth, bytes_per_second: 4000, for: 500ms}
    - {kind: cut}
    - {kind: black-hole, on: ack, for: 300ms}
expect:
  verdict: pass
  anomalies: [duplicated]
  absent: [lost]
  why: A message whose lock is lost is delivered again, and an unconfirmed send is repeated. Nothing is lost.
