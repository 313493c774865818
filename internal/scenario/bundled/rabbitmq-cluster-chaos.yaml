extends: rabbitmq-cluster-partition
description: Every fault that a cluster can have, on a quorum queue with three nodes
duration: 37s
nemesis:
  gap: 500ms
  faults:
    - {kind: split, target: node, for: 7s}
    - {kind: bridge, for: 7s}
    - {kind: split, target: leader, for: 1500ms, repeat: 3}
    - {kind: kill, target: leader, for: 2s}
    - {kind: pause, target: leader, for: 7s}
    - {kind: restart, target: each-node}
expect:
  verdict: pass
  absent: [lost]
  leader_moves: true
  why: Each fault leaves a majority that holds every confirmed message, so a failure would be a false alarm.
