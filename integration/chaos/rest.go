package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

// restPeriod is several of the leader's ticks, each of which would resume any work that is left.
const restPeriod = 300 * time.Millisecond

// awaitRest reports every successor ready and keeps rebalancing, until that and the scheduler change
// nothing more. A livelock never gets there.
func (c *caller) awaitRest(ctx context.Context) error {
	var (
		revision uint64
		since    time.Time
	)
	return localcluster.Await(ctx, func() error {
		c.rebalance(ctx)
		for _, p := range c.look(ctx) {
			if p.State == api.PlacementStarting {
				c.ready(ctx, p.ID)
			}
		}
		workloads, err := c.api.Workloads(ctx)
		if err != nil {
			return err
		}
		if workloads.Revision != revision {
			revision, since = workloads.Revision, time.Now()
		}
		if i := slices.IndexFunc(workloads.Items, func(w api.Workload) bool { return slices.Contains(abandonedLeases, w.Name) }); i >= 0 {
			return fmt.Errorf("the lease of %s has not expired", workloads.Items[i].Name)
		}
		if time.Since(since) < restPeriod {
			return fmt.Errorf("the state keeps changing, now at revision %d", revision)
		}
		return c.wantDrainsDone(ctx)
	})
}

// wantDrainsDone lets a replica stay on a draining host only if something is in its way.
func (c *caller) wantDrainsDone(ctx context.Context) error {
	for _, name := range fleet {
		h, err := c.api.Host(ctx, name)
		if refused(err) {
			continue // a short round may never have declared it
		} else if err != nil {
			return err
		}
		for _, b := range h.Status.Blockers {
			if b.Code == api.BlockerQueued || b.Code == api.BlockerHandover {
				return fmt.Errorf("the drain of %s has stalled: %s", name, b.Message)
			}
		}
	}
	return nil
}
