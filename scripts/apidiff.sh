#!/bin/sh
# Fails if a package that other programs can import has changed since the last release in a way
# that could break them. Adding to it is allowed. The argument is the apidiff program.
set -eu
apidiff=$(realpath "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/released"
scripts/released.sh "$work/released" || {
	[ $? = 3 ] && echo "skipped the comparison of the Go API" >&2 && exit 0
	exit 1
}

packages=$(go -C "$work/released" list -f '{{if and (ne .Name "main") .GoFiles}}{{.ImportPath}}{{end}}' ./... | grep -v '/internal/\|/integration')
status=0
for package in $packages; do
	(cd "$work/released" && "$apidiff" -w "$work/api" "$package")
	# apidiff exits with 0 whatever it finds.
	changes=$("$apidiff" -incompatible "$work/api" "$package")
	if [ -n "$changes" ]; then
		printf '%s has changed since the last release:\n%s\n' "$package" "$changes" >&2
		status=1
	fi
done
exit $status
