extends: rabbitmq-quorum
description: A full queue that drops its oldest messages
duration: 3s
queue: {max_length: 100, overflow: drop-head}
consumers: {count: 1, prefetch: 10}
nemesis:
  faults:
    - {kind: partition, target: consumers, at: 500ms, for: 2s}
expect:
  verdict: fail
  causes: [length-limit]
  why: While the consumer is cut off, each new message is confirmed and pushes out an old one.
  fix: Set queue.overflow to reject-publish, as rabbitmq-reject-publish does.
