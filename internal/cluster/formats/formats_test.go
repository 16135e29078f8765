package formats

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/peer"
)

func TestTheNewestReportOfEachMemberCountsAndIsKept(t *testing.T) {
	s := nodetest.New(t, member.Member{ID: "s2/b"}, member.Member{ID: "s3/c"})
	now := time.Now()
	seen := func(format int, age time.Duration) map[raft.ServerID]peer.SeenFormat {
		return map[raft.ServerID]peer.SeenFormat{"s3/c": {MaxFormat: format, AgeMillis: age.Milliseconds()}}
	}
	for _, step := range []struct {
		what   string
		from   raft.ServerID
		format int
		ago    time.Duration
		others map[raft.ServerID]peer.SeenFormat
		below  string
	}{
		{"members that never reported", "s1/a", 2, time.Hour, nil, "s2 s3"},
		{"a namesake is no member", "s2/other", 2, time.Hour, nil, "s2 s3"},
		{"what another remembers", "s2/b", 2, time.Hour, seen(2, time.Minute), ""},
		{"a report with no format", "s3/c", 0, 30 * time.Minute, nil, "s3"},
		{"an older memory", "s2/b", 2, 20 * time.Minute, seen(2, time.Hour), "s3"},
		{"an answer that was overtaken", "s3/c", 2, 40 * time.Minute, nil, "s3"},
		{"an upgrade", "s3/c", 2, 10 * time.Minute, nil, ""},
		{"a downgrade that only another saw", "s2/b", 2, 0, seen(1, time.Minute), "s3"},
	} {
		before, err := Open(s.Node, s.Store)
		if err != nil {
			t.Fatal(err)
		}
		report := peer.Report{Identity: member.Identity{Member: step.from}, MaxFormat: step.format, Formats: step.others}
		if err := before.Observe(peer.Probe{Report: report, Sent: now.Add(-step.ago)}); err != nil {
			t.Fatal(err)
		}
		restarted, err := Open(s.Node, s.Store)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(restarted.Below(2), " "); got != step.below {
			t.Fatalf("%s: %q are below format 2, want %q", step.what, got, step.below)
		}
	}
}
