extends: sqs-fifo
description: "Planted bug: the simulator ends leases early"
runtimes: [builtin]
server: {bugs: [expires-early]}
duration: 3s
queue: {lease: 2s}
producers: {groups: 20, rate: 30}
consumers: {count: 16, batch: 1, processing: 300ms}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [early-redelivery]
  why: A FIFO queue promises that a lease lasts its whole time.
