extends: sqs-standard
description: The server dies with messages in its queue and never comes back
runtimes: [docker, native, builtin]
duration: 2s
consumers: {processing: 100ms}
nemesis:
  faults:
    - {kind: kill, at: 1500ms, permanent: true}
drain: {patience: 1s}
expect:
  verdict: inconclusive
  absent: [lost]
  why: Without a complete drain, nobody can say whether the missing messages are lost.
