extends: sqs-replica-inbox
description: The same faults without the inbox
effects: {commit: separate}
expect:
  verdict: fail
  anomalies: [duplicated]
  absent: [lost]
  why: Each repeated delivery writes its row again.
  fix: Set effects.commit to inbox.
