#!/usr/bin/env bash
# Debian's RabbitMQ, set up as the official image's documentation describes it:
# RABBITMQ_* variables and /etc/rabbitmq configure it, it runs as the user
# rabbitmq, logs to standard output and keeps its data in a volume, whose files
# its entry point gives to that user.
set -euo pipefail
cache=$1

if ! cmp -s "$0" "$cache/recipe"; then
	echo "with-docker: making the RabbitMQ image" >&2
	sources=()
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
		[[ -s $file ]] && grep -q debian "$file" && sources+=("$file")
	done
	# shellcheck disable=SC2016
	mmdebstrap --quiet --variant=apt --include=rabbitmq-server \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='rm -rf "$1"/var/lib/rabbitmq/.erlang.cookie "$1"/var/lib/rabbitmq/mnesia/*' \
		"$(. /etc/os-release && echo "$VERSION_CODENAME")" "$cache/rootfs.tar" "${sources[@]}" >&2
	cp "$0" "$cache/recipe"
fi

cat <<'END'
ENV PATH=/usr/lib/rabbitmq/bin:/usr/sbin:/usr/bin HOME=/var/lib/rabbitmq LANG=C.UTF-8 RABBITMQ_LOGS=-
VOLUME /var/lib/rabbitmq
EXPOSE 4369 5671 5672 25672
ENTRYPOINT ["sh", "-ec", "chown -R rabbitmq /var/lib/rabbitmq; exec setpriv --reuid=rabbitmq --regid=rabbitmq --init-groups \"$@\"", "entrypoint"]
CMD ["rabbitmq-server"]
END
