extends: rabbitmq-quorum
description: Consumers that let the broker acknowledge for them
duration: 4s
consumers: {ack: auto}
nemesis:
  faults:
    - {kind: black-hole, target: consumer, for: 200ms}
    - {kind: black-hole, on: delivery, for: 200ms}
expect:
  verdict: fail
  causes: [auto-ack]
  why: The broker forgets a message once it has written it to the socket, even into a black hole.
  fix: Set consumers.ack to after.
