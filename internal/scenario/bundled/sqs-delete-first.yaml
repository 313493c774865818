extends: sqs-standard
description: Consumers that delete a message before they process it
duration: 6s
producers: {batch: 5}
consumers: {ack: before, processing: 20ms}
nemesis:
  faults:
    - {kind: black-hole, target: consumers, direction: to-client, for: 400ms}
    - {kind: black-hole, on: ack-reply, for: 300ms}
    - {kind: crash, on: ack-reply, for: 200ms}
expect:
  verdict: fail
  causes: [ack-before-processing]
  why: When the delete takes effect but the consumer crashes or never hears so, nobody processes the message.
  fix: Set consumers.ack to after, and make the handler idempotent.
