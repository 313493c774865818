extends: sqs-fifo
description: "Planted bug: the simulator stores a resend again"
runtimes: [builtin]
server: {bugs: [forgets-deduplication]}
duration: 3s
nemesis:
  gap: 50ms
  faults:
    - {kind: cut, on: send-reply}
expect:
  verdict: fail
  causes: [not-deduplicated]
  why: A FIFO queue promises to discard a resend within five minutes.
