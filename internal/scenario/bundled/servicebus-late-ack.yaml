extends: sqs-fifo-late-ack
description: A handler that stalls past its lock, is refused its settlement, and rolls back
broker: servicebus
queue: {type: standard, deduplicate: true, max_deliveries: 100}
producers: {groups: 0, rate: 30}
consumers: {count: 4}
# A delivery can reach the SDK between two receives, so that the stalled handler holds nothing. Two stalls make sure.
nemesis:
  faults:
    - {kind: stall, on: delivery, target: [c1], at: 200ms, for: 2500ms}
    - {kind: stall, on: delivery, target: [c2], at: 200ms, for: 2500ms}
expect:
  verdict: pass
  anomalies: [redelivered]
  absent: [duplicated, lost]
  why: Service Bus refuses to complete a message whose lock is lost, so the late handler rolls its row back. This is a model, not a measurement of Azure.
