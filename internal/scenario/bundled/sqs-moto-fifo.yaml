description: moto's FIFO queue while leases run out
broker: sqs
runtimes: [native]
server: {name: moto}
duration: 8s
queue: {type: fifo, lease: 1s}
producers: {count: 1, rate: 15, groups: 1, timeout: 3s}
consumers: {count: 3, batch: 3, timeout: 3s}
nemesis:
  faults:
    - {kind: black-hole, on: delivery, for: 200ms}
    - {kind: stall, on: delivery, for: 1500ms}
expect:
  verdict: fail
  anomalies: [reordered]
  why: After a lease runs out, moto 5.1 hands out later messages of a group before the one that came back.
  fix: Do not rely on moto to test code that needs FIFO order.
