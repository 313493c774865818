extends: sqs-fifo
description: "Planted bug: the simulator keeps messages that were given back"
runtimes: [builtin]
server: {bugs: [never-redelivers]}
duration: 3s
consumers: {release: 0.3}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [never-handed-out]
  why: A message that is never delivered again is as good as lost.
