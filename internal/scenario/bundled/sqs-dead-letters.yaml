extends: sqs-standard
description: A redrive policy, and consumers that give half of their messages back
duration: 4s
queue: {dead_letters: true, max_deliveries: 2}
consumers: {release: 0.5}
nemesis:
  faults:
    - {kind: black-hole, target: consumers, for: 400ms}
    - {kind: latency, delay: 50ms, for: 600ms}
expect:
  verdict: pass
  dead_letters: true
  anomalies: [dead-lettered]
  absent: [lost]
  why: What the queue gives up on is in its dead-letter queue, where the drain finds it.
