extends: sqs-fifo
description: "Planted bug: the simulator lets a message overtake another of its group"
runtimes: [builtin]
server: {bugs: [reorders-group]}
duration: 3s
producers: {groups: 1, batch: 1}
consumers: {batch: 1, processing: 25ms}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [overtaken]
  why: A FIFO queue promises order within each group.
