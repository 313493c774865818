extends: servicebus-peek-lock
description: Receivers that have the broker delete each message as it is sent
duration: 4s
consumers: {ack: auto}
nemesis:
  faults:
    - {kind: black-hole, target: consumers, direction: to-client, for: 400ms}
    - {kind: black-hole, on: delivery, for: 200ms}
expect:
  verdict: fail
  causes: [auto-ack]
  why: A transfer that is lost on the way is a lost message. That is at-most-once, and passes as such.
  fix: Set consumers.ack to after, which is peek-lock.
