description: A quorum queue at full speed, with no faults
broker: rabbitmq
duration: 5s
queue: {type: quorum}
producers: {count: 4, rate: 0, batch: 250, timeout: 30s}
consumers: {count: 4, batch: 250, prefetch: 1000, processing: 0s, timeout: 30s}
