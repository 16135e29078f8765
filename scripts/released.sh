#!/bin/sh
# Writes the source of the last release into a directory, for the compatibility checks.
# It exits with 3 if the git history is missing, unless CI is true: there the checks must not be skipped.
set -eu
commit=f6178c7cd98cfb3fba1cf1e80be4f46dcefbf295

cd "$(dirname "$0")/.."
if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
	echo "the git history lacks the last release, commit $commit; fetch it with 'git fetch --unshallow'" >&2
	[ "${CI:-}" = true ] && exit 1
	exit 3
fi
git archive "$commit" | tar -x -C "$1"
