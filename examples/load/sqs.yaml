description: A standard queue at full speed, with no faults
broker: sqs
duration: 5s
producers: {count: 4, rate: 0, batch: 10, timeout: 30s}
consumers: {count: 8, batch: 10, processing: 0s, timeout: 30s}
