package transport

import (
	"errors"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/store"
)

// startTwo returns a real leader and its follower. None of Raft's timers ever fires.
func startTwo(t *testing.T) (leader, follower *nodetest.Server, trans *Transport) {
	noTimers := func(c *raft.Config) {
		c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout, c.CommitTimeout = time.Hour, time.Hour, time.Hour, time.Hour
	}
	follower = nodetest.NewWithID(t, "s2/b", member.Member{ID: "s1/a", Address: "127.0.0.1:2", Voter: true})
	stream := NewStream(follower.Node, follower.Client)
	follower.Start(t, New(stream, follower.Store, hclog.NewNullLogger()), noTimers)
	leader = nodetest.New(t, nodetest.Peer(t, "s2/b", stream.ServeUpgrade))
	leader.Store.OverlapWhile(leader.NeedsFollower)
	trans = New(NewStream(leader.Node, leader.Client), leader.Store, hclog.NewNullLogger())
	leader.Start(t, trans, noTimers)
	trans.StartElection()
	nodetest.Eventually(t, "an entry is committed", func() bool { return leader.Append(t.Context(), nil) == nil })
	return leader, follower, trans
}

func TestAFollowerHearsOfACommitThatNoEntryFollows(t *testing.T) {
	leader, follower, trans := startTwo(t)
	nodetest.Eventually(t, "the follower has applied it", func() bool {
		trans.noteProgress() // again, since on a busy machine the commit may have come after the first look
		return follower.Raft().AppliedIndex() == leader.Raft().LastIndex()
	})
}

func TestAFollowersAnswerIsWithheldIfTheLeadersOwnWriteFails(t *testing.T) {
	p := newPair(t, nodetest.EmptyFSM{})
	broken, err := store.Open(t.TempDir(), func(error) {})
	if err != nil || broken.Close() != nil {
		t.Fatal(err)
	}
	p.leader.store = broken
	p.leader.store.OverlapWhile(func() bool { return true })
	entry := &raft.Log{Index: 2, Term: 2}
	if err := p.leader.store.StoreLog(entry); err != nil {
		t.Fatalf("the write was not overlapped: %v", err)
	}
	request := &raft.AppendEntriesRequest{RPCHeader: header(), Term: 2, PrevLogEntry: 1, PrevLogTerm: 1, Entries: []*raft.Log{entry}}
	var response raft.AppendEntriesResponse
	if err := p.leader.AppendEntries("s2/b", "", request, &response); !errors.Is(err, bolterrors.ErrDatabaseNotOpen) || !response.Success {
		t.Errorf("got %v, after the follower answered %+v", err, response)
	}
}
