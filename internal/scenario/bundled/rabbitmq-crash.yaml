extends: rabbitmq-quorum
description: A classic queue of persistent messages, while the broker is killed, restarted and paused
runtimes: [docker, native]
duration: 6s
queue: {type: classic}
producers: {rate: 100}
nemesis:
  gap: 800ms
  faults:
    - {kind: kill}
    - {kind: restart}
    - {kind: pause, for: 1500ms}
expect:
  verdict: pass
  absent: [lost]
  why: A confirmed, persistent message has reached the operating system. Only a loss of power could take it.
