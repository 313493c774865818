#!/usr/bin/env bash
# A night's suites on one machine: every bundled scenario on real servers and on
# the simulator, then an index with the trend over the earlier nights. Run it
# with "make nightly". RUNTIME=docker takes the official images for the servers.
set -euo pipefail

nights=results/runs/nights
night=$(date -u +%F)
out=$nights/$night/$(date -u +%H%M%S)
status=0

# suite RUNTIME FLAG... lets the night go on whatever comes of it.
suite() {
	bin/checker suite --runtime "$@" --night "$night" --seed "${night//-/}00" --out "$out-$1" || status=$?
}

# Microsoft's emulator is opt-in; see docs/servicebus.md.
suite "${RUNTIME:-native}" 'sqs-*' 'rabbitmq-*' 'postgres-*' --parallel 2 --budget 45m
suite builtin --seeds 10 --parallel 12 --budget 45m

# The index also counts the day's earlier suites, so its status is not this run's.
bin/checker report "$nights" --night "$night" --out "$out-index" || [[ -f $out-index/index.html ]]
exit "$status"
