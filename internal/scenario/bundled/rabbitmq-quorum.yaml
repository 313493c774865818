description: A quorum queue, publisher confirms and manual acks under network faults
broker: rabbitmq
runtimes: [docker, native, external]
duration: 8s
queue: {type: quorum}
producers: {count: 2, rate: 400, batch: 4}
consumers: {count: 3, processing: 1ms}
nemesis:
  gap: 200ms
  faults:
    - {kind: partition, target: client, for: 1200ms}
    - {kind: black-hole, target: producers, for: 400ms}
    - {kind: black-hole, target: consumers, direction: to-broker, for: 400ms}
    - {kind: latency, delay: 100ms, jitter: 50ms, for: 600ms}
    - {kind: bandwidth, bytes_per_second: 4000, for: 500ms}
    - {kind: cut}
    - {kind: cut, on: send-reply}
    - {kind: black-hole, on: ack, for: 200ms}
expect:
  verdict: pass
  anomalies: [duplicated]
  absent: [lost]
  why: What is not confirmed is sent again, and what is not acknowledged is delivered again.
