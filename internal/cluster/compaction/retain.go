package compaction

import (
	"github.com/hashicorp/raft"
)

// A leader keeps entries for a follower that is catching up, up to this many times the log between two
// snapshots, and up to this many entries.
const (
	maxRetainedShare   = 2
	maxRetainedEntries = 1 << 18
)

// Retaining returns a log that is not compacted past the followers' positions. Without it, a follower on a
// slow link could find the entries after its snapshot gone by the time that it had received it, every time.
func (c *Compactor) Retaining(log raft.LogStore, positions func() []uint64) raft.LogStore {
	return retainingLog{log, c, positions}
}

type retainingLog struct {
	raft.LogStore
	compactor *Compactor
	positions func() []uint64
}

func (l retainingLog) DeleteRange(first, last uint64) error {
	newest, err := l.LastIndex()
	if err != nil {
		return err
	}
	if last >= newest { // a tail that conflicts with the leader's log must always go
		return l.LogStore.DeleteRange(first, last)
	}
	for _, at := range l.positions() {
		if at > last || newest-at > maxRetainedEntries || l.compactor.store.BytesAfter(at) > maxRetainedShare*l.compactor.byteLimit() {
			continue
		}
		if at <= first {
			return nil
		}
		last = at - 1 // the next append names the term of the entry at the position
	}
	return l.LogStore.DeleteRange(first, last)
}
