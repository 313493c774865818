description: A quorum queue on three nodes, whose leader is cut off from the others until they elect a new one
broker: rabbitmq
runtimes: [docker, native]
duration: 18s
server: {nodes: 3}
queue: {type: quorum}
producers: {count: 3, rate: 150}
consumers: {count: 3, processing: 1ms}
nemesis:
  faults:
    - {kind: split, target: leader, at: 2s, for: 12s}
expect:
  verdict: pass
  absent: [lost]
  leader_moves: true
  why: A message is confirmed only once most nodes have stored it, so every new leader has it, and the old one can confirm nothing alone.
