package main

import (
	"context"
	"slices"
)

// A mixed round has servers of the last release among new ones. Its cluster stays at format 1, so its load keeps to what that release has.

// mixedKinds leaves out the faults that the last release is known not to survive, and those that need a newer feature.
var mixedKinds = []string{
	"swap-release", "kill-leader", "kill-follower", "kill-all", "kill-in-turn", "freeze-leader", "freeze-follower", "isolate-leader",
	"isolate-follower", "isolate-all", "one-way", "bridge", "slow-links", "kill-in-snapshot", "rejoin-compacted", "hand-over",
}

var mixedFaults = []fault{{"swap-release", (*trial).swapRelease, (*trial).restartedVictim}}

func (p plan) mixed() bool { return p.released != "" }

// swapRelease upgrades a server or takes it back, by kill -9, and has it lead. Each release keeps at least one server.
func (t *trial) swapRelease(ctx context.Context) error {
	t.victim = pick(t.random, filter(t.servers, func(s *server) bool {
		return slices.ContainsFunc(t.except(s), func(other *server) bool { return other.Binary == s.Binary })
	})...)
	kill(t.victim)
	if t.victim.Binary == t.plan.released {
		t.victim.Binary = t.plan.binary
	} else {
		t.victim.Binary = t.plan.released
	}
	if err := start(ctx, t.victim); err != nil {
		return err
	}
	if _, _, err := t.awaitWhole(ctx); err != nil {
		return err
	}
	if err := t.handOverTo(ctx, t.victim); err != nil {
		return err
	}
	return t.hold(ctx)
}
