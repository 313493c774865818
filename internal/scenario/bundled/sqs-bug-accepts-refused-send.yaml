extends: sqs-fifo
description: "Planted bug: the simulator stores sends that it refused"
runtimes: [builtin]
server: {bugs: [accepts-refused-send]}
duration: 3s
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [refused-send]
  why: A producer must be able to trust a definite refusal.
