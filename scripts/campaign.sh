#!/usr/bin/env bash
# The soundness campaign: 200 seeded runs of correct set-ups must raise no false
# alarm and at least 98% must pass, and each planted bug must be caught under its
# own name in 20 of 20 seeds. Run it with "make campaign".
set -euo pipefail

out=results/runs/$(date +%Y%m%d-%H%M%S)-campaign
passes=0 alarms=0 undecided=0

# correct NAME ARGUMENT... runs a suite whose scenarios should all pass.
correct() {
	local folder=$out/$1
	shift
	bin/checker suite --out "$folder" "$@" || [[ -f $folder/suite.json ]]
	total() { sed -n "s/^  \"$1\": \([0-9]*\),/\1/p" "$folder/suite.json"; }
	passes=$((passes + $(total held)))
	alarms=$((alarms + $(total surprises)))
	undecided=$((undecided + $(total undecided) + $(total not_run)))
}

correct simulator '*-chaos' --runtime builtin --seeds 40 --parallel 12
correct fauxqs sqs-fifo --server fauxqs --seeds 12 --parallel 4
correct rabbitmq rabbitmq-chaos --runtime native --seeds 24 --parallel 3
correct cluster rabbitmq-cluster-chaos --runtime native --seeds 4 --parallel 2

bugs=caught
bin/checker suite 'sqs-bug-*' --seeds 20 --parallel 12 --out "$out/bugs" || bugs="NOT all caught"

runs=$((passes + alarms + undecided))
echo
echo "Correct set-ups: $runs runs, $passes passes, $alarms false alarms, $undecided inconclusive. Planted bugs: $bugs."
((runs >= 200 && alarms == 0 && passes * 100 >= runs * 98)) && [[ $bugs == caught ]]
