extends: sqs-replica-lag
description: The model of four masters, with the links between them slowed and cut
duration: 3s
server:
  replicas: {count: 4, lag: 1ms}
producers: {rate: 25}
nemesis:
  gap: 100ms
  faults:
    - {kind: lag, target: nodes, delay: 100ms, for: 800ms}
    - {kind: split, target: minority, for: 800ms}
    - {kind: bridge, for: 800ms}
expect:
  verdict: pass
  anomalies: [duplicated]
  absent: [lost]
  why: Replicas that hear of a claim or a delete late hand the message out again. Each has a copy of every message, so none is lost. This is a model, not a measurement of AWS.
