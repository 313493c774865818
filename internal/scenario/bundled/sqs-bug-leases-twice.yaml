extends: sqs-fifo
description: "Planted bug: the simulator hands one message to two consumers"
runtimes: [builtin]
server: {bugs: [leases-twice]}
duration: 3s
consumers: {processing: 30ms}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [concurrent-leases]
  why: A FIFO queue promises that a leased message goes to nobody else.
