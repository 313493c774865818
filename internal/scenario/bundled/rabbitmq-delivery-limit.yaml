extends: rabbitmq-quorum
description: A quorum queue with its usual delivery limit, and a consumer that keeps requeueing
duration: 3s
queue: {max_deliveries: 21}
producers: {count: 1, batch: 1, messages: 10}
consumers: {release: 1}
nemesis: {faults: []}
expect:
  verdict: fail
  causes: [delivery-limit]
  why: Since 4.0, a quorum queue drops a message after 20 redeliveries unless it has somewhere to put it.
  fix: Set queue.dead_letters to true.
