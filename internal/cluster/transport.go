package cluster

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

const (
	rpcTimeout       = 5 * time.Second
	pooledConns      = 3
	appendRetryPause = 50 * time.Millisecond
)

// transport works around the stock one's bugs. It embeds the concrete type because raft.Transport
// lacks pre-vote and Close.
type transport struct {
	*raft.NetworkTransport
	cluster *Cluster
	inbox   chan raft.RPC
	relay   sync.WaitGroup
	calls   calls
}

func newTransport(c *Cluster) *transport {
	t := &transport{cluster: c, inbox: make(chan raft.RPC)}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: c.stream, ServerAddressProvider: c.stream, Logger: c.raftLogger(),
		MaxPool: pooledConns, Timeout: rpcTimeout, MsgpackUseNewTimeFormat: true,
		// With more, a rejected append can stall a follower for good (hashicorp/raft#612).
		MaxRPCsInFlight: 1,
	})
	t.relay.Go(func() {
		for {
			select {
			case rpc := <-t.NetworkTransport.Consumer():
				t.deliver(rpc)
			case <-c.stream.closed.Done():
				return
			}
		}
	})
	return t
}

func (t *transport) Close() error {
	defer t.relay.Wait()
	return t.NetworkTransport.Close()
}

// Consumer is our own channel, so that standForElection can add to it.
func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

func (t *transport) deliver(rpc raft.RPC) {
	select {
	case t.inbox <- rpc:
	case <-t.cluster.stream.closed.Done():
	}
}

// standForElection starts an election at once. It skips pre-vote, so it deposes a healthy leader.
func (t *transport) standForElection() {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	t.deliver(raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
}

// urgeToStand has another member start an election at once.
func (t *transport) urgeToStand(m Member) {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	err := pastDeadConns(func() error {
		return t.TimeoutNow(m.ID, raft.ServerAddress(m.Address), request, new(raft.TimeoutNowResponse))
	})
	if err != nil {
		t.cluster.config.Logger.Debug("no answer to the call to stand for election", "server", m.Name(), "error", err)
	}
}

// SetHeartbeatHandler sends heartbeats through Raft's main loop, because the fast path can change
// the term while a leader is appending (hashicorp/raft#695). The price: heartbeats wait for the disk.
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries keeps trying a peer that is down. Raft's own back-off grows to ten seconds, and
// would stall writes for that long if the peer returned just as another failed.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, args *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	heartbeat := args.PrevLogEntry == 0 && len(args.Entries) == 0 && args.LeaderCommitIndex == 0
	if !heartbeat {
		defer t.calls.enter(id)()
	}
	for {
		err := t.NetworkTransport.AppendEntries(id, target, args, resp)
		if err == nil || heartbeat || !t.stillReplicating(id, args.Term) || !pause(t.cluster.stream.closed, appendRetryPause) {
			return err
		}
	}
}

// InstallSnapshot cannot send its data twice, so it keeps the back-off short another way: it reports
// a failure only once the peer answers again.
func (t *transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, args *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	defer t.calls.enter(id)()
	err := t.NetworkTransport.InstallSnapshot(id, target, args, resp, data)
	for open := t.cluster.stream.closed; err != nil && t.stillReplicating(id, args.Term); {
		if m, _ := t.cluster.member(id); t.cluster.probe(open, m, probeTimeout).err == nil || !pause(open, appendRetryPause) {
			break
		}
	}
	return err
}

func (t *transport) stillReplicating(to raft.ServerID, term uint64) bool {
	r := t.cluster.raft.Load()
	_, isMember := t.cluster.member(to)
	return isMember && r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress, args *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestVote(id, target, args, resp) })
}

func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, args *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestPreVote(id, target, args, resp) })
}

// pastDeadConns repeats a call that Raft makes only once, since every pooled connection to a peer
// that has restarted fails on its first use.
func pastDeadConns(call func() error) (err error) {
	for range pooledConns + 1 {
		if err = call(); err == nil || errors.Is(err, syscall.ECONNREFUSED) || os.IsTimeout(err) {
			break
		}
	}
	return err
}
