#!/usr/bin/env bash
# The PostgreSQL that install-servers.sh installed, set up as the official image's
# documentation describes it: POSTGRES_* variables configure a first start, it runs
# as the user postgres, keeps its data in a volume, and is given the command.
set -euo pipefail
cache=$1
prefix=$(cd "${ONCECHECK_TOOLS:-.tools}/postgresql" && pwd -P)

if [[ $0 -nt $cache/rootfs.tar || $prefix/.installed -nt $cache/rootfs.tar ]]; then
	extra=$(mktemp -d)
	trap 'rm -rf "$extra"' EXIT
	mkdir -p "$extra"/{etc,data} && mkdir -m 1777 "$extra/tmp" && chmod 1777 "$extra/data"
	echo 'postgres:x:999:999::/data:/bin/sh' >"$extra/etc/passwd"
	cat >"$extra/entrypoint" <<-'END'
		set -e
		if [ ! -s "$PGDATA/PG_VERSION" ]; then
			echo "$POSTGRES_PASSWORD" >/tmp/password
			initdb --username "$POSTGRES_USER" --pwfile /tmp/password $POSTGRES_INITDB_ARGS
			echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
			echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
		fi
		exec "$@"
	END
	programs=(/bin/sh "$prefix"/bin/{postgres,initdb} "$prefix"/lib/{plpgsql,dict_snowball}.so)
	mapfile -t libraries < <(ldd "${programs[@]}" | grep -o '/[^ ]* (' | cut -d' ' -f1 | xargs realpath -s | sort -u)
	tar -cf "$cache/draft.tar" --dereference --hard-dereference -C / "${programs[@]#/}" "${libraries[@]#/}" \
		"${prefix#/}"/share/{postgres.bki,extension,timezonesets,tsearch_data,zoneinfo} \
		$(cd / && echo "${prefix#/}"/share/*.{sql,txt,sample}) -C "$extra" etc data tmp entrypoint
	mv "$cache/draft.tar" "$cache/rootfs.tar" # Half an archive would pass for a current one.
fi

cat <<END
ENV PATH=$prefix/bin PGDATA=/data/postgres
USER postgres
VOLUME /data
EXPOSE 5432
ENTRYPOINT ["/bin/sh", "/entrypoint"]
CMD ["postgres"]
END
