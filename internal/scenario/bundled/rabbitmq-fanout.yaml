extends: rabbitmq-quorum
description: One exchange copies each message to three quorum queues, under network faults
queue:
  fanout: [billing, shipping, audit]
producers: {rate: 200}
consumers: {count: 6}
expect:
  verdict: pass
  anomalies: [duplicated]
  absent: [lost]
  why: A publish is confirmed only once every queue that it is routed to has taken it.
