extends: sqs-standard
description: A FIFO queue, held to order, deduplication and exclusive leases
queue: {type: fifo}
producers: {groups: 3}
expect:
  verdict: pass
  absent: [lost, reordered]
  why: A FIFO queue discards resends and keeps each group in order. A lost delete still makes a duplicate.
  servers:
    moto:
      verdict: fail
      causes: [not-deduplicated]
      why: moto 5.1 forgets a deduplication id when the message is deleted, and often reorders a group too.
