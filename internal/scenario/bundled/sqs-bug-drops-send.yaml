extends: sqs-fifo
description: "Planted bug: the simulator drops sends that it acknowledged"
runtimes: [builtin]
server: {bugs: [drops-send]}
duration: 3s
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [unexplained-loss]
  why: An acknowledged message is missing after a complete drain.
