version: 1
name: format-2
broker: rabbitmq
runtimes: [docker, native, external]
guarantee: at-least-once
seed: 1
duration: 1s
queue:
  fanout:
  - billing
  - shipping
  - audit
  type: quorum
producers:
  count: 1
  rate: 20
  size: 64
  batch: 4
  retries: 10
  timeout: 1s
  confirms: true
  persistent: true
consumers:
  count: 3
  batch: 10
  processing: 1ms
  ack: after
  timeout: 1s
nemesis:
  gap: 200ms
  faults:
  - kind: cut
    at: 300ms
    for: 100ms
    target: [consumers]
    'on': ack
drain:
  patience: 30s
expect:
  verdict: pass
