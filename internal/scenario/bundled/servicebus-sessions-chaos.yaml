extends: servicebus-chaos
description: Every fault that Service Bus can have, with sessions and duplicate detection
queue: {type: sessions, deduplicate: true}
consumers: {release: 0, extend: true}
expect:
  verdict: pass
  absent: [lost, reordered]
  why: The broker and the clients are correct, so a failure would be a false alarm.
