#!/usr/bin/env bash
# Times the checker as a user runs it, and prints Markdown tables:
#
#   scripts/timings.sh commands|loads|memory [BROKER...]
#
#   commands  every command, on the usual input and on one ten times its size
#   loads     runs under faults with 1 KB and 200 KB messages, and with 200 clients
#   memory    the peak resident memory during the load of a 1-minute and a 10-minute run
#
# It fails if a command's exit status is not the expected one. Processor time
# includes a native server's. CHECKER names the binary (bin/checker), and OUT the
# folder for the runs and their logs (a new one under results/runs).
set -euo pipefail
cd "$(dirname "$0")/.."
checker=$(realpath "${CHECKER:-bin/checker}")
PATH=$PWD/.tools/bin:$PATH
out=${OUT:-$PWD/results/runs/$(date +%Y%m%d-%H%M%S)-timings-$$}

declare -A scenario=([sqs]=sqs-standard [servicebus]=servicebus-peek-lock [rabbitmq]=rabbitmq-quorum)
declare -A runtime=([sqs]=builtin [servicebus]=builtin [rabbitmq]=native)
# A partial-batch fault needs two messages, and Service Bus has room for one.
declare -A large_batch=([sqs]=2 [servicebus]=1 [rabbitmq]=1)
wrong=0

# timed LABEL STATUS ARGUMENT... prints a row for one command, which should exit with STATUS.
timed() {
	local label=$1 want=$2 status=0 TIMEFORMAT='%U %S %R' log
	shift 2
	log=${label//[^a-zA-Z0-9]/-}.log
	{ time "$checker" "$@" >"$log" 2>&1 || status=$?; } 2>time.txt
	awk -v label="$label" '{ printf "| %s | %.2f | %.2f |\n", label, $1 + $2, $3 }' time.txt
	if ((status != want)); then
		echo "timings: $label exited with $status, not $want; see $out/$log" >&2
		wrong=1
	fi
}

# vary NAME BASE LINE... writes NAME.yaml, a bundled scenario with some lines changed.
vary() { printf '%s\n' "extends: $2" "seed: 1" "${@:3}" >"$1.yaml"; }

commands() {
	printf '| Command | Processor, s | Wall, s |\n|---|---|---|\n'
	for command in version list doctor init; do
		timed "$command" 0 "$command"
	done
	for n in 1 10; do
		vary "pass$n" sqs-standard "producers: {rate: ${n}00}" "consumers: {processing: $((5000 / n))us}"
		vary "fail$n" sqs-delete-first "producers: {rate: ${n}00}" "consumers: {processing: $((5000 / n))us, count: $((n == 1 ? 3 : 6))}"
		timed "run, ×$n" 0 run "pass$n.yaml" --runtime builtin --out "pass$n"
		timed "run that fails, ×$n" 1 run "fail$n.yaml" --runtime builtin --out "fail$n"
		timed "check, ×$n" 0 check "pass$n"
		timed "replay, ×$n" 0 replay "pass$n" --out "replay$n"
		timed "compare, ×$n" 0 compare "pass$n" "replay$n" --out "compare$n"
		timed "shrink, ×$n" 0 shrink "fail$n" --out "shrink$n"
		timed "suite, ×$n" 0 suite sqs-standard --runtime builtin --seeds $((2 * n)) --parallel $((2 * n)) --out "suite$n"
		timed "report, ×$n" 0 report "suite$n" --out "report$n"
	done
}

loads() {
	printf '| Run | Processor, s | Wall, s |\n|---|---|---|\n'
	for broker; do
		load "$broker" "1 KB" "producers: {size: 1000}"
		load "$broker" "200 KB" "producers: {size: 200000, batch: ${large_batch[$broker]}, rate: 100}"
		load "$broker" "200 clients" "producers: {count: 100, rate: 1000}" "consumers: {count: 100}"
	done
}

load() {
	local name=$1-${2// /-}
	vary "$name" "${scenario[$1]}" "${@:3}"
	timed "$1, $2" 0 run "$name.yaml" --runtime "${runtime[$1]}" --out "$name"
}

# The runs go on side by side, since they mostly wait.
memory() {
	printf '| Broker | Load | Messages | Peak, MB |\n|---|---|---|---|\n'
	local runs=()
	for broker; do
		vary "$broker" "${scenario[$broker]}" "producers: {rate: 250, batch: 10}" "consumers: {count: 6, processing: 0s}"
		for minutes in 1 10; do
			peak "$broker" $minutes &
			runs+=($!)
		done
	done
	for run in "${runs[@]}"; do
		wait "$run" || wrong=1
	done
}

# peak BROKER MINUTES samples a run's memory each second until its drain begins.
peak() {
	local name=$1-$2m most=0 now run
	"$checker" run "$1.yaml" --runtime "${runtime[$1]}" --duration "$2m" --out "$name" >"$name.log" 2>&1 &
	run=$!
	while sleep 1 && now=$(ps -o rss= -p $run) && ! grep -q draining "$name.log"; do
		most=$((now > most ? now : most))
	done
	wait $run || {
		echo "timings: the run did not pass; see $out/$name.log" >&2
		return 1
	}
	echo "| $1 | $2 min | $(sed -n 's/.*"acknowledged": \([0-9]*\).*/\1/p' "$name/summary.json") | $((most / 1024)) |"
}

case ${1:-} in
commands | loads | memory) ;;
*)
	echo "usage: timings.sh commands|loads|memory [BROKER...]" >&2
	exit 2
	;;
esac
(($# > 1)) || set -- "$1" sqs servicebus rabbitmq
mkdir -p "$out"
cd "$out"
"$@"
exit $wrong
