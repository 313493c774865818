description: A receive and two database writes in one distributed transaction, under partitions, kills and coordinator crashes
broker: postgres
runtimes: [docker, native]
guarantee: exactly-once
duration: 6s
queue: {type: transactional, deduplicate: true}
producers: {rate: 20, timeout: 700ms}
consumers: {count: 3, batch: 1, processing: 2ms, timeout: 700ms}
effects: {commit: two-phase, databases: 2}
nemesis:
  gap: 150ms
  faults:
    # The ack is the first phase, so its reply is the instant between the two.
    - {kind: crash, on: ack-reply, for: 200ms}
    - {kind: black-hole, direction: to-broker, on: ack-reply, for: 200ms}
    - {kind: kill, target: n1, on: ack-reply}
    - {kind: kill, target: d1, on: ack-reply}
    - {kind: split, target: d2, for: 900ms}
    - {kind: partition, target: consumer, for: 900ms}
    - {kind: black-hole, on: send-reply, for: 200ms}
expect:
  verdict: pass
  absent: [duplicated, lost]
  recovery: true
  why: The message leaves the queue in the same transaction as its rows are written, and recovery ends each transaction in doubt as the coordinator's log says.
