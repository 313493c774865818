extends: sqs-standard
description: Consumers that stall past their lease, or crash with work in hand
duration: 6s
nemesis:
  faults:
    - {kind: stall, on: delivery, for: 2500ms}
    - {kind: crash, on: delivery, for: 300ms}
    - {kind: cut, direction: to-broker, target: consumer, for: 800ms}
expect:
  verdict: pass
  causes: [lease-expired]
  absent: [lost]
  why: A stalled consumer's lease runs out, and another consumer processes the same message.
