// Package compaction decides when a server takes a snapshot, and how much of the log it keeps behind it.
package compaction

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/store"
)

const (
	checkEvery = 100 * time.Millisecond
	// Entries are kept behind a snapshot so that a follower that lags a little needs no snapshot. They
	// take up at most this share of Limits.Bytes.
	trailingShare   = 4
	maxTrailingLogs = 1024
	// minTrailingLogs is kept however large the entries are. It need not guard against the loop of
	// hashicorp/raft#697, which package transport rules out for a divergent tail of any length.
	minTrailingLogs = 16
	// countEvery is the least time between two snapshots that are taken for the number of entries.
	countEvery = time.Second
	// never stands in for an interval that Raft requires, and may double.
	never = math.MaxInt64 / 4
	// maxJitter is the largest share by which a server lowers its limits.
	maxJitter = 0.25
)

// Limits say how much log there may be between two snapshots. The first that is reached counts.
type Limits struct {
	Entries uint64
	Bytes   int64
}

// Compactor takes one server's snapshots.
type Compactor struct {
	limits Limits
	// jitter differs between servers. All have the same log, and would otherwise take every snapshot
	// together, leaving no majority that is free to commit.
	jitter float64
	store  *store.Store
	logger hclog.Logger

	// lastApplied and lastTaken describe the last snapshot that Run took.
	lastApplied uint64
	lastTaken   time.Time
}

// New returns a Compactor for the log in a store.
func New(limits Limits, st *store.Store, logger hclog.Logger) *Compactor {
	return &Compactor{limits: limits, jitter: maxJitter * rand.Float64(), store: st, logger: logger}
}

// Configure turns off Raft's own snapshots. Raft counts only entries, and its count wraps around when the
// log ends before the snapshot, as after an install: it would then take one at every check.
func (c *Compactor) Configure(config *raft.Config) {
	config.SnapshotInterval, config.TrailingLogs = never, c.trailingLogs()
}

// Run takes snapshots until ctx ends.
func (c *Compactor) Run(ctx context.Context, r *raft.Raft) {
	for node.Pause(ctx, checkEvery) {
		if err := c.compact(ctx, r); err != nil {
			c.logger.Debug("could not compact the log yet", "error", err)
		}
	}
}

func (c *Compactor) compact(ctx context.Context, r *raft.Raft) error {
	if config, trailing := r.ReloadableConfig(), c.trailingLogs(); config.TrailingLogs != trailing {
		config.TrailingLogs = trailing
		if err := r.ReloadConfig(config); err != nil {
			return err
		}
	}
	applied := r.AppliedIndex()
	if !c.isDue(applied) {
		return nil
	}
	if err := node.Await(ctx, r.Snapshot()); err != nil {
		return err
	}
	c.lastApplied, c.lastTaken = applied, time.Now()
	return nil
}

// isDue counts only applied entries, since a snapshot would hold no others, and so would be due again at once.
func (c *Compactor) isDue(applied uint64) bool {
	snapshot := c.store.NewestSnapshot()
	if applied <= max(snapshot.Index, c.lastApplied) {
		return false
	}
	if applied-snapshot.Index >= lower(c.limits.Entries, c.jitter) && time.Since(c.lastTaken) >= countEvery {
		return true
	}
	return c.store.BytesAfter(snapshot.Index)-c.store.BytesAfter(applied) >= lower(c.byteLimit(), c.jitter)
}

// byteLimit is at least the size of the last snapshot, so that a large state is not written out again for
// every few changes.
func (c *Compactor) byteLimit() int64 { return max(c.limits.Bytes, c.store.NewestSnapshot().Size) }

func lower[N int64 | uint64](limit N, share float64) N { return limit - N(share*float64(limit)) }

func (c *Compactor) trailingLogs() uint64 {
	return max(minTrailingLogs, c.store.NewestWithin(c.limits.Bytes/trailingShare, maxTrailingLogs))
}
