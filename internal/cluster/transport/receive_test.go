package transport

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node/nodetest"
)

// pair is a real follower, and a transport through which the test plays its leader.
type pair struct {
	t        *testing.T
	follower *nodetest.Server
	leader   *Transport
}

func newPair(t *testing.T, fsm raft.FSM) *pair {
	follower := nodetest.NewWithID(t, "s2/b", member.Member{ID: "s1/a", Address: "127.0.0.1:2", Voter: true})
	stream := NewStream(follower.Node, follower.Client)
	follower.FSM = fsm
	follower.Start(t, New(stream, follower.Store, hclog.NewNullLogger()), func(c *raft.Config) { c.HeartbeatTimeout, c.ElectionTimeout = time.Hour, time.Hour })
	s := nodetest.New(t, nodetest.Peer(t, "s2/b", stream.ServeUpgrade))
	leader := New(NewStream(s.Node, s.Client), s.Store, hclog.NewNullLogger())
	t.Cleanup(func() { _ = leader.Close() })
	return &pair{t, follower, leader}
}

// append sends count entries of a term, after the entry with an index and a term. With none it is a heartbeat.
func (p *pair) append(term, afterIndex, afterTerm, count uint64) bool {
	p.t.Helper()
	request := &raft.AppendEntriesRequest{RPCHeader: header(), Term: term, PrevLogEntry: afterIndex, PrevLogTerm: afterTerm}
	for i := range count {
		request.Entries = append(request.Entries, &raft.Log{Index: afterIndex + 1 + i, Term: term})
	}
	var response raft.AppendEntriesResponse
	if err := p.leader.AppendEntries("s2/b", "", request, &response); err != nil {
		p.t.Fatal(err)
	}
	return response.Success
}

func (p *pair) install(term, index uint64, size int64, content io.Reader) {
	request := &raft.InstallSnapshotRequest{
		RPCHeader: header(), SnapshotVersion: raft.SnapshotVersionMax, Term: term, LastLogIndex: index, LastLogTerm: term, Size: size,
		Configuration: raft.EncodeConfiguration(p.follower.Identity().Founders.AsVoters()), ConfigurationIndex: 1,
	}
	var response raft.InstallSnapshotResponse
	if err := p.leader.InstallSnapshot("s2/b", "", request, &response, content); err != nil || !response.Success {
		p.t.Errorf("the install got %+v, %v", response, err)
	}
}

func TestFollowerGoesOnFromASnapshotWhereverItsDivergentTailEnds(t *testing.T) {
	const snapshotAt = 50
	for _, tailEnd := range []uint64{snapshotAt - 10, snapshotAt, snapshotAt + 10} {
		p := newPair(t, nodetest.EmptyFSM{})
		p.append(2, 1, 1, tailEnd-1)
		p.install(3, snapshotAt, 1, strings.NewReader("x"))
		if !p.append(3, snapshotAt, 3, 1) {
			t.Errorf("with a tail up to %d, the entry after the snapshot was refused", tailEnd)
		}
		first, _ := p.follower.Store.FirstIndex()
		last, _ := p.follower.Store.LastIndex()
		if first != snapshotAt+1 || last != snapshotAt+1 {
			t.Errorf("with a tail up to %d, the log holds %d to %d; want only the new entry", tailEnd, first, last)
		}
	}
}

type slowRestore struct {
	nodetest.EmptyFSM
	began, finish chan struct{}
}

func (f slowRestore) Restore(io.ReadCloser) error {
	close(f.began)
	<-f.finish
	return nil
}

func TestHeartbeatsAreAnsweredWhileASnapshotArrivesAndIsRestored(t *testing.T) {
	fsm := slowRestore{began: make(chan struct{}), finish: make(chan struct{})}
	p := newPair(t, fsm)
	content, sender := io.Pipe()
	var installing sync.WaitGroup
	installing.Go(func() { p.install(2, 50, 2<<20, content) })
	defer installing.Wait()
	defer close(fsm.finish)
	defer sender.Close()

	_, _ = sender.Write(make([]byte, 1<<20))
	if !p.append(2, 0, 0, 0) {
		t.Error("a heartbeat was refused while the snapshot arrived")
	}
	_, _ = sender.Write(make([]byte, 1<<20))
	sender.Close()
	<-fsm.began
	if !p.append(2, 0, 0, 0) {
		t.Error("a heartbeat was refused while the snapshot was restored")
	}
}
