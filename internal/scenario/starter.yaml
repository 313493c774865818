# An Oncecheck scenario. Run it with: checker run FILE
# Only "broker" is required. A time always has a unit: 500ms, 2s, 10m.
version: 1
broker: sqs                 # sqs, rabbitmq, servicebus or postgres
guarantee: at-least-once    # or at-most-once, exactly-once
duration: 8s
# seed: 1                   # fixes the workload and the faults; random if left out

queue: {}                   # the broker's usual queue, or for example:
# queue:
#   type: fifo              # sqs: standard, fifo; rabbitmq: quorum, classic; servicebus: standard, sessions
#   lease: 2s               # visibility timeout or lock duration
#   dead_letters: true
#   max_deliveries: 5

producers:
  count: 2
  rate: 100                 # messages a second, all together; 0 is no limit
  size: 64                  # bytes
  batch: 1
  retries: 10

consumers:
  count: 3
  batch: 10
  processing: 5ms           # for each message
  ack: after                # after or before processing, or auto

# effects:                  # judge what a handler commits, not what is delivered
#   commit: inbox           # or separate, if-acked, two-phase

nemesis:
  gap: 300ms                # the faults take turns, about this far apart
  faults:
    - kind: partition       # holds bytes until it heals
      target: consumer      # one, chosen by the seed; or consumers, producers, clients, c1, p2
      for: 2500ms
    - kind: black-hole      # drops bytes, then cuts the connection
      on: ack               # aimed: begins just as an acknowledgement passes
      for: 300ms
    - kind: latency
      direction: to-client  # or to-broker, both
      delay: 100ms
      jitter: 50ms
      for: 1s
    - kind: cut

expect:                     # what "checker suite" holds the run to
  verdict: pass
  absent: [lost]
