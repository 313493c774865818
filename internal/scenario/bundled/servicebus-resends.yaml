extends: servicebus-peek-lock
description: Producers resend after a lost reply, with duplicate detection off
duration: 4s
nemesis:
  faults:
    - {kind: black-hole, target: producer, direction: to-client, for: 400ms}
    - {kind: cut, on: send-reply}
expect:
  verdict: pass
  causes: [producer-resend]
  absent: [lost]
  why: The broker stores a resend as one more message.
  fix: Set queue.deduplicate to true, as servicebus-deduplication does.
