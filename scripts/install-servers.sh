#!/usr/bin/env bash
# Installs the pinned third-party servers that the integration tests run, and
# writes their launchers to .tools/bin. Put that folder on PATH to use them.
#
# --nightly adds RabbitMQ 3.13, which only the mirrored scenarios need, and Java
# for a test of the fence.
# --only FOLDER installs just that folder of .tools, such as postgresql.
# ONCECHECK_TOOLS replaces the .tools folder. A second run changes nothing.
set -euo pipefail

only=
case $* in
'' | --nightly) ;;
'--only '?*) only=$2 ;;
*)
	echo "usage: install-servers.sh [--nightly | --only FOLDER]" >&2
	exit 2
	;;
esac

rabbitmq=(rabbitmq-server=4.2.5)
mirroring_rabbitmq=(rabbitmq-server=3.13.7)
moto=(moto=5.1.22 flask flask-cors)
postgresql=(postgresql=18.6)
node=(nodejs=22)
java=(openjdk=21)
# For the examples, which run other people's consumer libraries.
python=(celery=5.6.3 boto3)
npm_packages=(fauxqs@2.8.0 @azure/service-bus@7.10.0 sqs-consumer@15.0.3 @aws-sdk/client-sqs@3.1193.0)

tools=${ONCECHECK_TOOLS:-$(dirname "$0")/../.tools}
mkdir -p "$tools/bin"
tools=$(cd "$tools" && pwd)

conda_create() {
	local prefix=$1 conda
	shift
	conda=$(command -v micromamba || command -v mamba || command -v conda) || {
		echo "install-servers: the servers come from conda-forge: put micromamba, mamba or conda on PATH" >&2
		exit 1
	}
	"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

npm_install() {
	local prefix=$1
	shift
	PATH=$tools/nodejs/bin:$PATH npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund --loglevel error "$@"
}

# ensure FOLDER INSTALLER PACKAGE... installs unless the folder holds just these
# packages. The stamp is written last, so an interrupted install is done again.
ensure() {
	[[ ${only:-$1} == "$1" ]] || return 0
	local prefix=$tools/$1 installer=$2
	shift 2
	[[ -f $prefix/.installed && $(<"$prefix/.installed") == "$*" ]] && return
	echo "install-servers: installing $*" >&2
	rm -rf "$prefix"
	"$installer" "$prefix" "$@" >&2
	echo "$*" >"$prefix/.installed"
}

# Two installs at once would remove each other's folders. macOS has no flock.
if command -v flock >/dev/null; then
	exec 9>"$tools/install.lock"
	flock 9
fi

ensure rabbitmq conda_create "${rabbitmq[@]}"
ensure moto conda_create "${moto[@]}"
ensure postgresql conda_create "${postgresql[@]}"
ensure python conda_create "${python[@]}"
ensure nodejs conda_create "${node[@]}"
ensure node npm_install "${npm_packages[@]}"

if [[ $only ]]; then
	[[ -f $tools/$only/.installed ]] && exit
	echo "install-servers: there is no folder $only to install" >&2
	exit 2
fi

# The launchers are links, so that the checker can follow them to each package.
link() { [[ $(readlink "$tools/bin/$1") == "../$2" ]] || ln -sfn "../$2" "$tools/bin/$1"; }
link node nodejs/bin/node
link rabbitmq-server rabbitmq/bin/rabbitmq-server
link moto_server moto/bin/moto_server
link postgres postgresql/bin/postgres
link celery python/bin/celery
link fauxqs node/node_modules/.bin/fauxqs

if [[ $* == --nightly ]]; then
	ensure rabbitmq-3.13 conda_create "${mirroring_rabbitmq[@]}"
	link rabbitmq-server-3.13 rabbitmq-3.13/bin/rabbitmq-server
	ensure java conda_create "${java[@]}"
	link java java/bin/java
fi
