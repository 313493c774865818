extends: servicebus-resends
description: The same resends, with duplicate detection on
queue: {deduplicate: true}
expect:
  verdict: pass
  absent: [lost, duplicated]
  why: The broker acknowledges a repeated message id and discards the message.
