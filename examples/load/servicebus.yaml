description: Peek-lock receivers at full speed, with no faults
broker: servicebus
duration: 5s
producers: {count: 2, rate: 0, batch: 100, timeout: 30s}
consumers: {count: 8, batch: 100, processing: 0s, timeout: 30s}
