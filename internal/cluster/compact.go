package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	compactEvery = 100 * time.Millisecond
	// Entries are kept behind a snapshot so that a follower that lags a little needs no snapshot. They
	// take up at most this share of SnapshotBytes.
	trailingShare   = 4
	maxTrailingLogs = 1024
	// minTrailingLogs keeps a follower's divergent tail away from the snapshot's index, where
	// installing the snapshot can loop (hashicorp/raft#697). A leader has one entry in flight, so a
	// tail is a few entries long.
	minTrailingLogs = 16
	// maxHaste is how much sooner than it must a server may take its snapshots.
	maxHaste = 0.25
)

// compact takes snapshots by the size of the log, since Raft counts only entries.
func (c *Cluster) compact(ctx context.Context, r *raft.Raft) {
	for pause(ctx, compactEvery) {
		var err error
		if config, trailing := r.ReloadableConfig(), c.trailingLogs(); config.TrailingLogs != trailing {
			config.TrailingLogs = trailing
			err = r.ReloadConfig(config)
		}
		if err == nil && c.logOutgrewSnapshot() {
			err = await(ctx, r.Snapshot())
		}
		if err != nil {
			c.config.Logger.Debug("could not compact the log yet", "error", err)
		}
	}
}

// logOutgrewSnapshot waits for as much log as the last snapshot took, if that is more than
// SnapshotBytes, so that a large state is not written out again for every few changes.
func (c *Cluster) logOutgrewSnapshot() bool {
	if c.store.sizes.bytesAfter(0) < hasten(c.config.SnapshotBytes, c.haste) {
		return false // and the disk need not be read
	}
	snapshot := c.store.snapshots.newest()
	return c.store.sizes.bytesAfter(snapshot.Index) >= hasten(max(c.config.SnapshotBytes, snapshot.Size), c.haste)
}

// hasten lowers a threshold by a share that each server draws for itself. All have the same log, and
// would otherwise take every snapshot together, leaving no majority that is free to commit.
func hasten[N int64 | uint64](threshold N, haste float64) N {
	return threshold - N(haste*float64(threshold))
}

func (c *Cluster) trailingLogs() uint64 {
	return max(minTrailingLogs, c.store.sizes.newestWithin(c.config.SnapshotBytes/trailingShare))
}

// ledger knows the size of each entry in the log.
type ledger struct {
	mu      sync.Mutex
	entries []entrySize // oldest first
}

type entrySize struct {
	index uint64
	bytes int64
}

func (l *ledger) add(logs ...*raft.Log) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, log := range logs {
		l.entries = append(l.entries, entrySize{log.Index, int64(len(log.Data))})
	}
}

func (l *ledger) drop(first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.DeleteFunc(l.entries, func(e entrySize) bool { return first <= e.index && e.index <= last })
}

func (l *ledger) bytesAfter(index uint64) (bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.index > index {
			bytes += e.bytes
		}
	}
	return bytes
}

// newestWithin returns how many of the newest entries fit in some bytes, or maxTrailingLogs if that
// many do or there are no more.
func (l *ledger) newestWithin(bytes int64) (count uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.entries[max(0, len(l.entries)-maxTrailingLogs):]) {
		if bytes -= e.bytes; bytes < 0 {
			return count
		}
		count++
	}
	return maxTrailingLogs
}
