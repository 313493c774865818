extends: sqs-fifo
description: The simulator is killed, restarted and paused under load
runtimes: [builtin]
duration: 6s
nemesis:
  faults:
    - {kind: kill, on: send-reply, for: 300ms}
    - {kind: kill, on: ack, for: 300ms}
    - {kind: restart}
    - {kind: pause, for: 1500ms}
expect:
  verdict: pass
  absent: [lost, reordered]
  why: The simulator keeps its queues over a restart, as SQS does when one of its servers fails.
