package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/integration/chaos/clock"
)

// A jump is longer than any lease or silence that the load allows, and short enough that the
// fleet can come to rest although a deadline was set by a clock that was ahead.
const leastJump, mostJump = 10, 20 // seconds

// jumpClock has a server lead whose clock jumps both ways, and then kills it, so that the next leader's clock differs too.
func (t *trial) jumpClock(ctx context.Context) error {
	victim, setting := t.followers[0], filepath.Join(t.plan.dir, "clock")
	usual, environment := victim.Binary, victim.Env
	defer func() { victim.Binary, victim.Env = usual, environment }()
	kill(victim)
	victim.Binary, victim.Env = t.plan.withClock, append(slices.Clone(environment), clock.Variable+"="+setting)
	if err := start(ctx, victim); err != nil {
		return err
	}
	if _, _, err := t.awaitWhole(ctx); err != nil {
		return err
	}
	if err := t.handOverTo(ctx, victim); err != nil {
		return err
	}
	sign := pick[time.Duration](t.random, 1, -1)
	for range 2 {
		sign = -sign
		ahead := sign * time.Duration(leastJump+t.random.IntN(mostJump-leastJump)) * time.Second
		if err := os.WriteFile(setting, []byte(ahead.String()), 0o600); err != nil {
			return err
		}
		if err := t.holdFor(ctx, t.between(300*time.Millisecond, time.Second)); err != nil {
			return err
		}
		t.caught = t.caught || t.leaderIsAhead(ctx, leastJump/2*time.Second)
	}
	kill(victim)
	return os.Remove(setting)
}

// leaderIsAhead makes a write, and reports whether its revision bears a time that is yet to come.
func (t *trial) leaderIsAhead(ctx context.Context, by time.Duration) bool {
	operator := t.load.operator
	o := &operation{verb: edit, name: "clock", value: operator.unique()}
	operator.write(ctx, o, func(key client.Option) (*api.Result, error) {
		return operator.api.PutWorkload(ctx, api.Workload{Name: o.name, Replicas: new(0), Labels: map[string]string{valueLabel: o.value}}, key)
	})
	if o.err != nil {
		return false
	}
	for revision, err := range operator.api.Watch(ctx, client.After(o.revision-1)) {
		return err == nil && time.Until(revision.Time) > by
	}
	return false
}
