extends: sqs-replica-lag
description: An inbox under lagging and split replicas, stalls, crashes and resends
guarantee: exactly-once
duration: 3s
server:
  replicas: {count: 4, lag: 100ms}
queue: {lease: 1s}
producers: {rate: 30}
effects: {commit: inbox}
nemesis:
  faults:
    - {kind: stall, on: delivery, at: 100ms, for: 1200ms}
    - {kind: cut, on: send-reply, at: 300ms}
    - {kind: crash, on: ack, at: 500ms, for: 100ms}
    - {kind: split, target: minority, at: 1s, for: 800ms}
    - {kind: cut, on: ack, at: 2s}
expect:
  verdict: pass
  anomalies: [redelivered]
  absent: [duplicated, lost]
  why: Consumers get the same message again and again, even at once, but only one transaction can put its id in the inbox. This is a model, not a measurement of AWS.
