package transport

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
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
	trans := New(NewStream(s.Node, s.Client), s.Store, hclog.NewNullLogger())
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

func TestAppendIsSplitByBytes(t *testing.T) {
	request := raft.AppendEntriesRequest{PrevLogEntry: 10, PrevLogTerm: 1, LeaderCommitIndex: 14}
	for i, size := range []int{maxAppendBytes / 2, maxAppendBytes / 2, 1, 3 * maxAppendBytes, 1, 1} {
		request.Entries = append(request.Entries, &raft.Log{Index: uint64(11 + i), Term: uint64(2 + i), Data: make([]byte, size)})
	}
	var got []string
	for _, part := range split(request) {
		got = append(got, fmt.Sprintf("%d after %d/%d commits %d", len(part.Entries), part.PrevLogEntry, part.PrevLogTerm, part.LeaderCommitIndex))
	}
	want := []string{"2 after 10/1 commits 12", "1 after 12/3 commits 13", "1 after 13/4 commits 14", "2 after 14/5 commits 14"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLargeCallLastsWhileThePeerReadsAndFailsOnceItStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 35 << 20
		near, far := net.Pipe()
		go func() {
			for range size / minBytesPerSecond {
				time.Sleep(time.Second)
				_, _ = io.CopyN(io.Discard, far, minBytesPerSecond)
			}
			_, _ = far.Write([]byte{1})
		}()
		conn := &callingConn{Conn: near}
		call := func() error {
			_ = conn.SetDeadline(time.Now().Add(peer.CallTimeout))
			if _, err := conn.Write(make([]byte, size)); err != nil {
				return err
			}
			_, err := conn.Read(make([]byte, 1))
			return err
		}
		if err := call(); err != nil {
			t.Fatalf("at the slowest rate allowed: %v", err)
		}
		began := time.Now()
		if err := call(); !os.IsTimeout(err) || time.Since(began) > timeFor(writeStep) {
			t.Errorf("with nobody reading: %v after %s", err, time.Since(began))
		}
	})
}
