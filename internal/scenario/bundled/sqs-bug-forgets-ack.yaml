extends: sqs-fifo
description: "Planted bug: the simulator forgets deletes that it confirmed"
runtimes: [builtin]
server: {bugs: [forgets-ack]}
duration: 3s
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [after-confirmed-ack]
  why: A FIFO queue promises that a confirmed delete is final.
