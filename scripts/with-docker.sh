#!/usr/bin/env bash
# Runs a command with a Docker engine and locally made test images:
#
#   scripts/with-docker.sh go test -tags integration -run Docker ./...
#
# It uses your engine if one answers. Otherwise it needs root on Debian, and
# starts an engine in namespaces of its own, which ends with the command. The
# command then runs in that engine's network, which has no way out.
#
# Each scripts/images/NAME.sh makes one image. It is run from the repository's
# root with a cache folder, where it leaves rootfs.tar, and prints the image's
# Dockerfile instructions. The command finds the image's name in
# ONCECHECK_TEST_IMAGE_NAME; set that variable to use another image.
set -euo pipefail

say() { echo "with-docker: $*" >&2; }
die() {
	say "$@"
	exit 1
}
(($#)) || die "usage: with-docker.sh COMMAND [ARGUMENT...]"

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${ONCECHECK_TOOLS:-$root/.tools}/images
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)

can_install() { ((EUID == 0)) && command -v apt-get >/dev/null; }

# exclusively COMMAND... keeps other invocations away from apt and the cache.
exclusively() (
	if command -v flock >/dev/null; then
		exec 9>"$cache/lock"
		flock 9
	fi
	"$@"
)

# need PROGRAM:PACKAGE... installs the packages whose programs are missing.
need() {
	local pair missing=()
	for pair; do
		command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	apt-get update -qq >&2
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

start_engine() {
	state=$(mktemp -d /tmp/oncecheck-engine.XXXXXX) # A socket's path must be short.
	echo '{}' >"$state/daemon.json"
	unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
	export DOCKER_HOST=unix://$state/docker.sock
	# With its own process ids and mounts, all that the engine starts or mounts
	# goes when it does, and it goes when this script does.
	# shellcheck disable=SC2016
	setsid setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc bash -ec '
		mount -t tmpfs tmpfs /run
		ip link set lo up
		dockerd --host "$DOCKER_HOST" --config-file "$1/daemon.json" --data-root "$1/data" \
			--exec-root "$1/exec" --pidfile "$1/pid" &
		wait' engine "$state" >"$state/log" 2>&1 </dev/null &
	engine=$!
	trap stop_engine EXIT
	trap 'exit 130' INT TERM HUP

	local deadline=$((SECONDS + 120))
	until docker version >/dev/null 2>&1; do
		if ! kill -0 "$engine" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$state/log" >&2
			die "the engine did not start"
		fi
		sleep 0.3
	done
	enter=(nsenter "--net=/proc/$engine/ns/net")
}

stop_engine() {
	set +e
	# A paused container would outlast the kill, and each has a control group.
	docker ps --all --quiet 2>/dev/null | xargs -r docker rm --force >/dev/null
	# Killing the namespace's first process ends the rest before unshare returns.
	xargs -r kill -KILL <"/proc/$engine/task/$engine/children" || kill -KILL "$engine"
	wait "$engine"
	rm -rf "$state"
} 2>/dev/null

# make_image NAME prints the image's name, which changes with its content.
make_image() {
	local name=$1 instructions line changes=() image
	mkdir -p "$cache/$name"
	instructions=$(cd "$root" && bash "scripts/images/$name.sh" "$cache/$name") || die "could not make the $name image"
	while IFS= read -r line; do changes+=(--change "$line"); done <<<"$instructions"
	image=oncecheck-test/$name:$(cat "$cache/$name/rootfs.tar" - <<<"$instructions" | cksum | cut -d' ' -f1)
	docker image inspect "$image" >/dev/null 2>&1 ||
		docker import "${changes[@]}" "$cache/$name/rootfs.tar" "$image" >/dev/null || die "could not import the $name image"
	echo "$image"
}

variable_of() { echo "ONCECHECK_TEST_IMAGE_$(tr 'a-z-' 'A-Z_' <<<"$1")"; }

# use_official NAME NEEDS has the tests pull the newest image of that name that the
# source pins, since making one needs what this machine lacks.
use_official() {
	local image
	image=$(grep -rhoE --include='*.go' --exclude='*_test.go' "\"$1:[0-9][0-9.]*\"" "$root/internal" | tr -d '"' | sort -V | tail -n 1) ||
		die "the source pins no $1 image"
	export "$(variable_of "$1")=$image"
	say "making the $1 image takes $2; the tests will pull $image"
}

(cd "$root" && go mod download)

enter=(env)
if ! docker version >/dev/null 2>&1; then
	can_install || die "no Docker engine answers; start one, or run this as root on Debian"
	PATH=$PATH:/usr/sbin
	exclusively need dockerd:docker.io iptables:iptables ip:iproute2
	start_engine
fi

if [[ -z ${ONCECHECK_TEST_IMAGE_RABBITMQ:-} ]]; then
	if can_install && [[ $(. /etc/os-release && echo "$ID") == debian ]]; then
		exclusively need mmdebstrap:mmdebstrap
	else
		use_official rabbitmq "root on Debian"
	fi
fi

if [[ -z ${ONCECHECK_TEST_IMAGE_POSTGRES:-} ]]; then
	# This waits for an install that is under way, and mends one that was interrupted.
	if [[ $(uname) != Linux ]] || ! "$root/scripts/install-servers.sh" --only postgresql; then
		use_official postgres "Linux, and PostgreSQL from install-servers.sh"
	fi
fi

for recipe in "$root"/scripts/images/*.sh; do
	name=$(basename "$recipe" .sh)
	variable=$(variable_of "$name")
	if [[ -z ${!variable:-} ]]; then
		image=$(exclusively make_image "$name")
		export "$variable=$image"
	fi
done

"${enter[@]}" "$@"
