extends: sqs-moto-fifo
description: moto's FIFO queue when a producer resends a message that is already deleted
producers: {rate: 2, timeout: 2s}
nemesis:
  faults:
    - {kind: black-hole, on: send-reply, for: 2s}
expect:
  verdict: fail
  causes: [not-deduplicated]
  why: moto 5.1 forgets a deduplication id when the message is deleted; SQS keeps it for five minutes.
  fix: Do not rely on moto to test code that needs deduplication.
