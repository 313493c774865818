version: 1
name: sqs-delete-first
description: Consumers that delete a message before they process it
broker: sqs
runtimes: [docker, native, builtin, external]
guarantee: at-least-once
seed: 1
duration: 2s
queue:
  type: standard
  lease: 1s
producers:
  count: 2
  rate: 100
  size: 64
  batch: 5
  retries: 10
  timeout: 500ms
  confirms: true
  persistent: true
consumers:
  count: 3
  batch: 10
  processing: 20ms
  ack: before
  timeout: 500ms
nemesis:
  gap: 200ms
  faults:
  - kind: black-hole
    for: 400ms
    target: [consumers]
    direction: to-client
  - kind: black-hole
    for: 300ms
    'on': ack-reply
  - kind: crash
    for: 200ms
    'on': ack-reply
drain:
  patience: 30s
expect:
  verdict: fail
  causes: [ack-before-processing]
  why: When the delete takes effect but the consumer crashes or never hears so, nobody processes the message.
  fix: Set consumers.ack to after, and make the handler idempotent.
