extends: rabbitmq-mirrored-autoheal
description: The same mirrored queue and partition as rabbitmq-mirrored-autoheal, but a node that finds itself in the minority stops
server: {partitions: pause_minority}
expect:
  verdict: pass
  absent: [lost]
  leader_moves: true
  why: Channels that were open before the partition hold back their confirms until the old leader stops. New ones do not, as rabbitmq-mirrored-reconnect shows.
