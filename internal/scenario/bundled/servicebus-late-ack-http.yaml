extends: servicebus-late-ack
description: The late handler again, with an HTTP call beside its row
effects: {http: true}
expect:
  verdict: fail
  causes: [not-rolled-back]
  absent: [lost]
  why: The refusal comes after the call has been made. The row is rolled back, and the call is not.
  fix: Send an idempotency key with the call.
