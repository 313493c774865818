extends: rabbitmq-quorum
description: Acks vanish while each consumer holds a prefetch of 100
duration: 5s
consumers: {count: 1, prefetch: 100}
nemesis:
  faults:
    - {kind: black-hole, target: consumers, direction: to-broker, for: 800ms}
expect:
  verdict: pass
  causes: [ack-lost]
  absent: [lost]
  why: RabbitMQ never confirms an ack, so up to a whole prefetch of processed messages comes again.
  fix: Make the handler idempotent; a smaller prefetch only makes the duplicates fewer.
