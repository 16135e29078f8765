// Package transport carries Raft's calls over the server's HTTP port, and works around the faults of
// the library's own transport.
package transport

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

const (
	pooledConns      = 3
	appendRetryPause = 50 * time.Millisecond
)

// Transport is Raft's transport. It embeds the concrete type because raft.Transport
// lacks pre-vote and Close.
type Transport struct {
	*raft.NetworkTransport
	node   *node.Node
	stream *Stream
	logger hclog.Logger
	inbox  chan raft.RPC
	relay  sync.WaitGroup
	calls  calls
}

// New starts to accept calls from a stream.
func New(stream *Stream, logger hclog.Logger) *Transport {
	t := &Transport{node: stream.node, stream: stream, logger: logger, inbox: make(chan raft.RPC)}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: stream, ServerAddressProvider: stream, Logger: stream.RaftLogger(logger),
		MaxPool: pooledConns, Timeout: peer.CallTimeout, MsgpackUseNewTimeFormat: true,
		// With more, a rejected append can stall a follower for good (hashicorp/raft#612).
		MaxRPCsInFlight: 1,
	})
	t.relay.Go(func() {
		for {
			select {
			case rpc := <-t.NetworkTransport.Consumer():
				t.deliver(rpc)
			case <-stream.closed.Done():
				return
			}
		}
	})
	return t
}

// Close closes the stream, and with it every connection.
func (t *Transport) Close() error {
	defer t.relay.Wait()
	return t.NetworkTransport.Close()
}

// Consumer is our own channel, so that StartElection can add to it.
func (t *Transport) Consumer() <-chan raft.RPC { return t.inbox }

func (t *Transport) deliver(rpc raft.RPC) {
	select {
	case t.inbox <- rpc:
	case <-t.stream.closed.Done():
	}
}

// StartElection starts an election at once. It skips pre-vote, so it deposes a healthy leader.
func (t *Transport) StartElection() {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	t.deliver(raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
}

// StartElectionOn has another member start an election at once.
func (t *Transport) StartElectionOn(m member.Member) {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	err := retryDeadConns(func() error {
		return t.TimeoutNow(m.ID, raft.ServerAddress(m.Address), request, new(raft.TimeoutNowResponse))
	})
	if err != nil {
		t.logger.Debug("no answer to the call to stand for election", "server", m.Name(), "error", err)
	}
}

// SetHeartbeatHandler sends heartbeats through Raft's main loop, because the fast path can change
// the term while a leader is appending (hashicorp/raft#695). The price: heartbeats wait for the disk.
func (*Transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries keeps trying a peer that is down. Raft's own back-off grows to ten seconds, and
// would stall writes for that long if the peer returned just as another failed.
func (t *Transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, args *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	heartbeat := args.PrevLogEntry == 0 && len(args.Entries) == 0 && args.LeaderCommitIndex == 0
	if !heartbeat {
		defer t.calls.enter(id)()
	}
	for {
		err := t.NetworkTransport.AppendEntries(id, target, args, resp)
		if err == nil || heartbeat || !t.stillReplicating(id, args.Term) || !node.Pause(t.stream.closed, appendRetryPause) {
			return err
		}
	}
}

// InstallSnapshot cannot send its data twice, so it keeps the back-off short another way: it reports
// a failure only once the peer answers again.
func (t *Transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, args *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	defer t.calls.enter(id)()
	err := t.NetworkTransport.InstallSnapshot(id, target, args, resp, data)
	for open := t.stream.closed; err != nil && t.stillReplicating(id, args.Term); {
		if m, _ := t.node.Members().Get(id); t.node.Probe(open, m, peer.ProbeTimeout).Err == nil || !node.Pause(open, appendRetryPause) {
			break
		}
	}
	return err
}

func (t *Transport) stillReplicating(to raft.ServerID, term uint64) bool {
	r := t.node.Raft()
	_, isMember := t.node.Members().Get(to)
	return isMember && r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

// RequestVote retries on a dead connection.
func (t *Transport) RequestVote(id raft.ServerID, target raft.ServerAddress, args *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return retryDeadConns(func() error { return t.NetworkTransport.RequestVote(id, target, args, resp) })
}

// RequestPreVote retries on a dead connection.
func (t *Transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, args *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return retryDeadConns(func() error { return t.NetworkTransport.RequestPreVote(id, target, args, resp) })
}

// retryDeadConns repeats a call that Raft makes only once, since every pooled connection to a peer
// that has restarted fails on its first use.
func retryDeadConns(call func() error) (err error) {
	for range pooledConns + 1 {
		if err = call(); err == nil || errors.Is(err, syscall.ECONNREFUSED) || os.IsTimeout(err) {
			break
		}
	}
	return err
}
