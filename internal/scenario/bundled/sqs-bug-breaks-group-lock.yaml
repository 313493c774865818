extends: sqs-fifo
description: "Planted bug: the simulator hands out a group's later messages while one is still held"
runtimes: [builtin]
server: {bugs: [breaks-group-lock]}
duration: 3s
# A consumer gives one message of a batch back, and still holds the rest.
queue: {lease: 3s}
producers: {count: 1, groups: 4, rate: 300, batch: 1, timeout: 5s}
consumers: {count: 6, batch: 5, processing: 20ms, release: 0.25, timeout: 5s}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [broken-group-lock]
  why: A FIFO queue promises to hold a group back while one of its messages is in flight.
