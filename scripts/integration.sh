#!/usr/bin/env bash
# Runs one group of the tests that carry the integration tag:
#
#   scripts/integration.sh native|docker|nightly-native|nightly-docker [GO TEST FLAG...]
#
# A test's name decides its group, by whether it holds "Docker" and "Nightly".
# Only the packages that have such a test are built.
set -euo pipefail
cd "$(dirname "$0")/.."

group=${1:-}
case $group in
native | docker | nightly-native | nightly-docker) shift ;;
*)
	echo "usage: integration.sh native|docker|nightly-native|nightly-docker [GO TEST FLAG...]" >&2
	exit 2
	;;
esac

packages=() names=()
while read -r file; do
	while read -r name; do
		its=native
		[[ $name != *Docker* ]] || its=docker
		[[ $name != *Nightly* ]] || its=nightly-$its
		[[ $its != "$group" ]] || packages+=("./${file%/*}") names+=("$name")
	done < <(sed -n 's/^func \(Test[A-Za-z0-9_]*\)(.*\*testing\.T).*/\1/p' "$file")
	# In reverse, the slow packages of internal/ start before the quick adapters.
done < <(find -- * -name '*_test.go' -exec grep -l '^//go:build.*integration' {} + | sort -r)
((${#names[@]})) || {
	echo "integration: no test is in the group $group" >&2
	exit 1
}

engine=(env)
[[ $group != *docker ]] || engine=(scripts/with-docker.sh)
PATH=$PWD/.tools/bin:$PATH
exec "${engine[@]}" go test -tags integration -vet off -count 1 -timeout 30m -p 2 \
	-run "^($(IFS='|' && echo "${names[*]}"))\$" "$@" "${packages[@]}"
