extends: sqs-chaos
description: Every fault that SQS can have, on a FIFO queue
queue: {type: fifo}
consumers: {release: 0, extend: true}
expect:
  verdict: pass
  absent: [lost, reordered]
  why: The broker and the clients are correct, so a failure would be a false alarm.
