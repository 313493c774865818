description: Every fault that Service Bus can have, on a peek-lock queue
broker: servicebus
runtimes: [builtin]
duration: 13s
queue: {lease: 1s}
producers: {batch: 2, timeout: 500ms}
consumers: {release: 0.02, timeout: 500ms}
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
    - {kind: detach, on: send-reply}
    - {kind: detach, on: ack}
    - {kind: server-error, on: ack-reply}
expect:
  verdict: pass
  absent: [lost]
  why: The broker and the clients are correct, so a failure would be a false alarm.
