description: moto's FIFO queue while leases run out
broker: sqs
runtimes: [native]
server: {name: moto}
duration: 8s
queue: {type: fifo, lease: 1s}
producers: {count: 1, rate: 15, batch: 3, groups: 1, timeout: 3s}
consumers: {count: 1, batch: 3, timeout: 3s}
nemesis:
  gap: 1200ms
  faults:
    - {kind: cut, on: delivery}
expect:
  verdict: fail
  anomalies: [reordered]
  why: When the leases of a batch run out, moto 5.1 skips all but its last message and goes on with the group.
  fix: Do not rely on moto to test code that needs FIFO order.
