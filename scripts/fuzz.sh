#!/bin/sh
# Runs every fuzz target in the module for the given count or time, since go test takes only one at once.
# Shrinking each new input is cut short, or it would take most of the run.
set -eu
for package in $(go list ./...); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
		echo "$package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 20x "$package"
	done
done
