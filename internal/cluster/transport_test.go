package cluster

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// leadAlone runs a cluster of one until the test ends, and returns once it leads.
func leadAlone(t *testing.T) *Cluster {
	t.Helper()
	c, err := Open(Config{
		Name: "s1", Address: "127.0.0.1:1", DataDir: t.TempDir(), SnapshotEvery: 1024, FSM: &raft.MockFSM{},
		Revision: func() uint64 { return 0 }, Stop: func(err error) { t.Error(err) }, Logger: hclog.NewNullLogger(),
	})
	if err != nil {
		t.Fatal(err)
	}
	leading, stopped := make(chan struct{}, 1), make(chan error, 1)
	go func() { stopped <- c.Run(t.Context(), func(context.Context) { leading <- struct{}{} }) }()
	select {
	case <-leading:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return c
}

// Each failure that Raft sees doubles its pause before the next try, up to ten seconds.
func TestPeerThatIsDownFailsOnlyOneInstall(t *testing.T) {
	var back atomic.Bool
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !back.Load() || r.URL.Path != probePath {
			panic(http.ErrAbortHandler)
		}
		answer(w, probe{})
	}))
	defer peer.Close()
	c, m := leadAlone(t), Member{ID: "s2/x", Address: peer.Listener.Addr().String()}
	if err := c.raft.Load().AddNonvoter(m.ID, c.recordOf(m), 0, 0).Error(); err != nil {
		t.Fatal(err)
	}

	time.AfterFunc(300*time.Millisecond, func() { back.Store(true) })
	request := &raft.InstallSnapshotRequest{Term: c.Term()}
	err := c.transport.Load().InstallSnapshot(m.ID, "", request, new(raft.InstallSnapshotResponse), strings.NewReader(""))
	if err == nil || !back.Load() {
		t.Fatalf("got %v while the peer was down; want a failure once it is back", err)
	}
}
