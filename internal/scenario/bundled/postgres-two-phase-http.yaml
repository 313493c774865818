extends: postgres-two-phase
description: The distributed transaction with an HTTP call inside it
runtimes: [docker, native, external]
duration: 2s
effects: {databases: 1, http: true}
nemesis:
  faults:
    - {kind: crash, on: ack-reply, for: 200ms}
expect:
  verdict: fail
  causes: [not-rolled-back]
  absent: [lost]
  why: Recovery rolls the row back and returns the message, but the call has been made, and the next delivery makes it again.
  fix: Send an idempotency key with the call, or write it to an outbox in the transaction.
