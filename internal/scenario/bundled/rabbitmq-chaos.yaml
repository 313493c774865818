description: Every fault that one RabbitMQ node can have, on a quorum queue
broker: rabbitmq
runtimes: [docker, native]
duration: 13s
producers: {batch: 2}
consumers: {release: 0.02}
nemesis:
  gap: 150ms
  faults:
    - {kind: partition, target: client, for: 1200ms}
    - {kind: partition, direction: to-client, on: delivery, for: 1200ms}
    - {kind: partition, direction: to-broker, on: ack, for: 1200ms}
    - {kind: black-hole, target: producers, for: 300ms}
    - {kind: latency, delay: 80ms, jitter: 80ms, for: 400ms}
    - {kind: bandwidth, bytes_per_second: 4000, for: 400ms}
    - {kind: cut, on: send-reply}
    - {kind: cut, direction: to-broker, target: consumers, for: 400ms}
    - {kind: cut, direction: to-client, on: delivery, for: 400ms}
    - {kind: crash, on: delivery, for: 100ms}
    - {kind: crash, on: send}
    - {kind: stall, on: delivery, for: 1200ms}
    - {kind: throttle, on: send}
    - {kind: server-error, on: send-reply}
    - {kind: pause, for: 800ms}
    - {kind: kill, on: ack}
    - {kind: restart}
    - {kind: server-error, on: ack}
    - {kind: detach, on: delivery}
expect:
  verdict: pass
  absent: [lost]
  why: The broker and the clients are correct, so a failure would be a false alarm.
