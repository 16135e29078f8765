package compaction

import (
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/internal/cluster/node/nodetest"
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
