description: A handler that stalls past its lease, is refused its acknowledgement, and rolls back
broker: sqs
# LocalStack accepts the late delete that the simulator refuses, so only the simulator can be held to this.
runtimes: [builtin]
guarantee: exactly-once
duration: 3s
queue: {type: fifo, lease: 1s}
producers: {count: 1, rate: 10, groups: 4, timeout: 30s}
consumers: {count: 3, batch: 1, processing: 2ms, timeout: 30s}
effects: {commit: if-acked}
nemesis:
  faults:
    - {kind: stall, on: delivery, at: 200ms, for: 2500ms}
expect:
  verdict: pass
  anomalies: [redelivered]
  absent: [duplicated, lost]
  why: A FIFO queue refuses a delete whose visibility timeout is over, so the late handler rolls its row back. Where another consumer has deleted the message meanwhile, that is our model, since AWS's answer is not on record and LocalStack reports success.
