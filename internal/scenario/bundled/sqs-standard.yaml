description: A standard queue and careful clients under network faults
broker: sqs
runtimes: [docker, native, builtin, external]
duration: 8s
queue: {type: standard, lease: 1s}
producers: {count: 2, rate: 100, batch: 2, timeout: 500ms}
consumers: {count: 3, timeout: 500ms}
nemesis:
  gap: 200ms
  faults:
    - {kind: partition, target: consumer, for: 1200ms}
    - {kind: black-hole, target: producer, direction: to-client, for: 600ms}
    - {kind: latency, delay: 100ms, jitter: 50ms, for: 600ms}
    - {kind: bandwidth, bytes_per_second: 4000, for: 500ms}
    - {kind: cut}
    - {kind: black-hole, on: ack, for: 300ms}
    - {kind: throttle, on: send}
    - {kind: partial-batch, on: send}
    - {kind: server-error, on: ack}
expect:
  verdict: pass
  anomalies: [duplicated]
  absent: [lost]
  why: SQS delivers at least once. A lost delete or a resend makes a duplicate, and nothing is lost.
