description: Competing consumers on a model of four masters whose claims take time to travel, with no fault at all
broker: sqs
runtimes: [builtin]
duration: 2s
server:
  replicas: {count: 4, lag: 30ms}
queue: {type: standard, lease: 2s}
producers: {count: 2, rate: 20, timeout: 10s}
consumers: {count: 8, batch: 1, processing: 60ms, timeout: 10s}
expect:
  verdict: pass
  causes: [concurrent-leases]
  absent: [lost]
  why: A replica hands out a message that another has claimed until it hears of that claim, so two consumers hold it at once. This is a model, not a measurement of AWS.
