extends: sqs-fifo
description: "Planted bug: the simulator hands one message to two consumers"
runtimes: [builtin]
server: {bugs: [leases-twice]}
duration: 4s
# A long lease keeps the two ways of breaking it apart, even on a busy machine.
queue: {lease: 6s}
producers: {groups: 40, rate: 20, batch: 1, timeout: 5s}
consumers: {count: 12, batch: 1, processing: 300ms, timeout: 5s}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [concurrent-leases]
  why: A FIFO queue promises that a leased message goes to nobody else.
