extends: sqs-fifo
description: "Planted bug: the simulator ends leases early"
runtimes: [builtin]
server: {bugs: [expires-early]}
duration: 3s
queue: {lease: 2s}
consumers: {count: 8}
producers: {groups: 20}
nemesis:
  gap: 10ms
  faults:
    - {kind: crash, on: ack, for: 10ms}
expect:
  verdict: fail
  causes: [early-redelivery]
  why: A FIFO queue promises that a lease lasts its whole time.
