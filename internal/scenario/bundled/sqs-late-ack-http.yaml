extends: sqs-late-ack
description: The late handler on a standard queue, with an HTTP call beside its row
effects: {http: true}
expect:
  verdict: fail
  causes: [effect-despite-ack]
  absent: [lost]
  why: The late delete is reported as a success, so both the row and the call are repeated.
  fix: Keep an inbox for the row, and send an idempotency key with the call.
