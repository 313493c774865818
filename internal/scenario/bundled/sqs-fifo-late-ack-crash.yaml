extends: sqs-fifo-late-ack
description: What the rollback leaves open, a crash between the acknowledgement and the commit
duration: 1s
nemesis:
  faults:
    - {kind: crash, on: ack-reply, at: 200ms, for: 100ms}
expect:
  verdict: fail
  causes: [not-committed]
  why: To roll back on a refusal, the handler must acknowledge before it commits. A crash between the two loses the row.
  fix: Set effects.commit to inbox.
