extends: sqs-fifo
description: "Planted bug: the simulator delivers messages that nobody sent"
runtimes: [builtin]
server: {bugs: [invents]}
duration: 3s
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [never-sent]
  why: No guarantee allows a message that was never sent.
