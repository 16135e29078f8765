// Package compaction decides when a server takes a snapshot, and how much of the log it keeps behind it.
package compaction

import (
	"context"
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
	// minTrailingLogs keeps a follower's divergent tail away from the snapshot's index, where
	// installing the snapshot can loop (hashicorp/raft#697). A leader has one entry in flight, so a
	// tail is a few entries long.
	minTrailingLogs = 16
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
}

// New returns a Compactor for the log in a store.
func New(limits Limits, st *store.Store, logger hclog.Logger) *Compactor {
	return &Compactor{limits: limits, jitter: maxJitter * rand.Float64(), store: st, logger: logger}
}

// Configure sets the part of Raft's configuration that concerns snapshots.
func (c *Compactor) Configure(config *raft.Config) {
	config.SnapshotInterval, config.SnapshotThreshold = time.Second, lower(c.limits.Entries, c.jitter)
	config.TrailingLogs = c.trailingLogs()
}

// Run takes snapshots by the size of the log, since Raft counts only entries.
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
	if !c.logOutgrewSnapshot() {
		return nil
	}
	return node.Await(ctx, r.Snapshot())
}

// logOutgrewSnapshot waits for as much log as the last snapshot took, if that is more than
// Limits.Bytes, so that a large state is not written out again for every few changes.
func (c *Compactor) logOutgrewSnapshot() bool {
	if c.store.BytesAfter(0) < lower(c.limits.Bytes, c.jitter) {
		return false // and the disk need not be read
	}
	snapshot := c.store.NewestSnapshot()
	return c.store.BytesAfter(snapshot.Index) >= lower(max(c.limits.Bytes, snapshot.Size), c.jitter)
}

func lower[N int64 | uint64](limit N, share float64) N { return limit - N(share*float64(limit)) }

func (c *Compactor) trailingLogs() uint64 {
	return max(minTrailingLogs, c.store.NewestWithin(c.limits.Bytes/trailingShare, maxTrailingLogs))
}
