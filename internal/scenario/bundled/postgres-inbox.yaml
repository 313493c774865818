extends: postgres-separate-commits
description: The same servers with a lease on the message and an inbox in each database
duration: 5s
queue: {type: leased, lease: 1s, deduplicate: false}
effects: {commit: inbox}
nemesis:
  faults:
    - {kind: black-hole, on: ack, for: 200ms}
    - {kind: kill, target: n1, on: ack}
    - {kind: kill, target: d1, on: delivery}
    - {kind: split, target: d2, for: 900ms}
    - {kind: partition, target: consumer, for: 900ms}
    - {kind: black-hole, on: send-reply, for: 200ms}
expect:
  verdict: pass
  anomalies: [redelivered]
  absent: [duplicated, lost]
  why: Messages come again, but each database keeps the id with the row and skips a second write. Nothing is ever in doubt.
