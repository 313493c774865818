extends: sqs-fifo
description: "Planted bug: the simulator ends leases early"
runtimes: [builtin]
server: {bugs: [expires-early]}
duration: 4s
# A long lease keeps the two ways of breaking it apart, even on a busy machine.
queue: {lease: 6s}
producers: {groups: 40, rate: 20, batch: 1, timeout: 5s}
consumers: {count: 24, batch: 1, processing: 900ms, timeout: 5s}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [early-redelivery]
  why: A FIFO queue promises that a lease lasts its whole time.
