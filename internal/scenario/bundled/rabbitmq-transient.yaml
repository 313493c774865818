extends: rabbitmq-crash
description: Transient messages in a classic queue when the broker is killed
duration: 3s
producers: {persistent: false}
consumers: {count: 1, processing: 50ms}
nemesis:
  faults:
    - {kind: kill, at: 2s}
expect:
  verdict: fail
  causes: [transient]
  why: The broker confirms a transient message without storing it.
  fix: Set producers.persistent to true, or use a quorum queue.
