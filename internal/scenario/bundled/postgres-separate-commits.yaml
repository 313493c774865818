extends: postgres-two-phase
description: The same servers with no coordinator, so the rows are committed first and the receive afterwards
duration: 4s
effects: {commit: separate}
nemesis:
  faults:
    - {kind: black-hole, on: ack, for: 200ms}
    - {kind: kill, target: n1, on: ack}
    - {kind: split, target: d2, for: 900ms}
    - {kind: partition, target: consumer, for: 900ms}
expect:
  verdict: fail
  causes: [effect-without-ack]
  absent: [lost]
  why: A fault between the two commits leaves the rows written and the message in the queue.
  fix: Set effects.commit to two-phase, or to inbox.
