extends: rabbitmq-quorum
description: Producers that do not wait for publisher confirms
duration: 4s
producers: {confirms: false}
nemesis:
  faults:
    - {kind: black-hole, target: producer, for: 200ms}
    - {kind: black-hole, on: send, for: 200ms}
expect:
  verdict: fail
  causes: [unconfirmed-send]
  why: A publish without a confirm succeeds as soon as it is written to the socket, even into a black hole.
  fix: Set producers.confirms to true.
