#!/usr/bin/env bash
# Builds the release archives and their checksums into dist/:
#
#   scripts/dist.sh                 # every platform
#   scripts/dist.sh linux/arm64     # only those named
#
# VERSION names the release; the default is what git calls this commit.
set -euo pipefail
cd "$(dirname "$0")/.."

die() {
	echo "dist: $*" >&2
	exit 2
}

all=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
(($#)) || set -- "${all[@]}"
for platform; do
	[[ " ${all[*]} " == *" $platform "* ]] || die "$platform is not one of ${all[*]}"
done

version=${VERSION:-$(git describe --tags --always --dirty)} || die "outside a git clone, set VERSION"
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]] || die "the version \"$version\" cannot be part of a file's name"
stamp=$(go list -m)/internal/version.stamp=$version

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/dist"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=oncecheck_${version}_${os}_$arch
	echo "dist: $name" >&2
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X $stamp" -o "$stage/$name/" ./cmd/checker
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs "$stage/$name"
	if [[ $os == windows ]]; then
		(cd "$stage" && zip -qr "dist/$name.zip" "$name")
	else
		tar -C "$stage" -czf "$stage/dist/$name.tar.gz" "$name"
	fi
done

# macOS has no sha256sum. Both write the same format.
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
(cd "$stage/dist" && "${sha256[@]}" oncecheck_* >SHA256SUMS)

rm -rf dist
mv "$stage/dist" dist
ls -d dist/*
