#!/bin/sh
# Runs every fuzz target in the module for the given time, since go test takes only one at once.
# Shrinking each new input is cut short, or it would take the whole of that time.
set -eu
for package in $(go list ./...); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
		echo "$package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-20s}" -fuzzminimizetime 20x "$package"
	done
done
