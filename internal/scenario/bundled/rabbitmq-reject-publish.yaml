extends: rabbitmq-max-length
description: A full queue that refuses new messages
queue: {overflow: reject-publish}
expect:
  verdict: pass
  absent: [lost]
  why: A producer whose message does not fit is told so, and sends it again.
