package compaction

import (
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/store"
)

func TestLogIsCompactedByBytesTrailingEntriesIncluded(t *testing.T) {
	const entryBytes, snapshotBytes, entries = 32 << 10, 4 << 20, 400
	s := nodetest.New(t)
	c := New(Limits{Entries: 1 << 30, Bytes: snapshotBytes}, s.Store, hclog.NewNullLogger())
	s.Lead(t, nil, c.Configure)
	var running sync.WaitGroup
	running.Go(func() { c.Run(t.Context(), s.Raft()) })
	t.Cleanup(running.Wait)
	for range entries {
		if err := s.Append(t.Context(), make([]byte, entryBytes)); err != nil {
			t.Fatal(err)
		}
	}
	var kept uint64
	nodetest.Eventually(t, "the log is within its limit", func() bool {
		first, _ := s.Store.FirstIndex()
		last, _ := s.Store.LastIndex()
		kept = last - first + 1
		return kept*entryBytes <= snapshotBytes+snapshotBytes/trailingShare
	})
	if kept < minTrailingLogs {
		t.Errorf("the log keeps only %d entries", kept)
	}
}

func fill(t *testing.T, st *store.Store, entries, bytes int) {
	t.Helper()
	var logs []*raft.Log
	for i := range entries {
		logs = append(logs, &raft.Log{Index: uint64(i + 1), Data: make([]byte, bytes)})
	}
	if err := st.StoreLogs(logs); err != nil {
		t.Fatal(err)
	}
}

func TestEntriesThatAreNotAppliedMakeNoSnapshotDue(t *testing.T) {
	s := nodetest.New(t)
	fill(t, s.Store, 10, 1000)
	c := New(Limits{Entries: 100, Bytes: 5000}, s.Store, hclog.NewNullLogger())
	if c.isDue(2) || !c.isDue(5) {
		t.Errorf("due with 2 of 10 applied: %v; with 5: %v", c.isDue(2), c.isDue(5))
	}
}

func TestLogIsKeptForAFollowerThatIsCatchingUpWithinABound(t *testing.T) {
	for name, c := range map[string]struct{ position, first, last, oldest, newest uint64 }{
		"up to date":       {100, 1, 90, 91, 100},
		"catching up":      {85, 1, 90, 85, 100},
		"too far behind":   {70, 1, 90, 91, 100},
		"a divergent tail": {95, 91, 100, 1, 90},
	} {
		s := nodetest.New(t)
		fill(t, s.Store, 100, 1000)
		log := New(Limits{Bytes: 10_000}, s.Store, hclog.NewNullLogger()).Retaining(s.Store, func() []uint64 { return []uint64{c.position} })
		err := log.DeleteRange(c.first, c.last)
		oldest, _ := log.FirstIndex()
		newest, _ := log.LastIndex()
		if err != nil || oldest != c.oldest || newest != c.newest {
			t.Errorf("%s: %d to %d are left, want %d to %d: %v", name, oldest, newest, c.oldest, c.newest, err)
		}
	}
}
