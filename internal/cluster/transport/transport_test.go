package transport

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/peer"
)

// Each failure that Raft sees doubles its pause before the next try, up to ten seconds.
func TestPeerThatIsDownFailsOnlyOneInstall(t *testing.T) {
	var back atomic.Bool
	m := nodetest.Peer(t, "s2/x", func(w http.ResponseWriter, r *http.Request) {
		if !back.Load() || r.URL.Path != peer.ProbePath {
			panic(http.ErrAbortHandler)
		}
		peer.Answer(w, peer.Report{})
	})
	s := nodetest.New(t)
	trans := New(NewStream(s.Node, s.Client), hclog.NewNullLogger())
	s.Lead(t, trans, nil)
	defer trans.Close()
	if err := s.Raft().AddNonvoter(m.ID, s.Book().Record(m), 0, 0).Error(); err != nil {
		t.Fatal(err)
	}

	time.AfterFunc(300*time.Millisecond, func() { back.Store(true) })
	request := &raft.InstallSnapshotRequest{Term: s.Raft().CurrentTerm()}
	err := trans.InstallSnapshot(m.ID, "", request, new(raft.InstallSnapshotResponse), strings.NewReader(""))
	if err == nil || !back.Load() {
		t.Fatalf("got %v while the peer was down; want a failure once it is back", err)
	}
}
