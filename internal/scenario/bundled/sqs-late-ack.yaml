extends: sqs-fifo-late-ack
description: The late handler on a standard queue, which reports success
queue: {type: standard}
producers: {groups: 0}
expect:
  verdict: fail
  causes: [effect-despite-ack]
  absent: [lost]
  why: A standard queue answers a late delete with success, so the handler commits a row that another has written already. This is a model, not a measurement of AWS.
  fix: Set effects.commit to inbox.
