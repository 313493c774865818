extends: servicebus-peek-lock
description: A session queue, held to order within each session
queue: {type: sessions}
producers: {groups: 3}
expect:
  verdict: pass
  absent: [lost, reordered]
  why: One receiver holds a session at a time, and gets its messages in order.
