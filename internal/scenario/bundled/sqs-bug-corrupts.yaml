extends: sqs-fifo
description: "Planted bug: the simulator damages bodies"
runtimes: [builtin]
server: {bugs: [corrupts]}
duration: 3s
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [bad-checksum]
  why: No guarantee allows a damaged body.
