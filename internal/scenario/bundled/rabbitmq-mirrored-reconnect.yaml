extends: rabbitmq-mirrored-pause-minority
description: The same as rabbitmq-mirrored-pause-minority, with producers that reconnect after a second without a confirm
producers: {timeout: 1s}
expect:
  verdict: fail
  anomalies: [lost]
  causes: [split-cluster]
  leader_moves: true
  why: The old leader takes some seconds to stop. A channel checks for a minority only when its node's peers change, so one that opens after all have gone goes on confirming.
  fix: Use a quorum queue, as rabbitmq-cluster-partition does.
