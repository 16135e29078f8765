// Package transport carries Raft's calls over the server's HTTP port, and works around the faults of
// the library's own transport.
package transport

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/store"
)

const pooledConns = 3

// Transport is Raft's transport. It embeds the concrete type because raft.Transport lacks pre-vote and Close.
type Transport struct {
	*raft.NetworkTransport
	node   *node.Node
	store  *store.Store
	stream *Stream
	logger hclog.Logger

	inbox     chan raft.RPC
	receiving sync.WaitGroup
	work      atomic.Pointer[leaderWork]

	calls     calls
	followers sync.Map // from raft.ServerID to position

	progressed chan struct{} // has an item if a follower has stored entries
	announcing sync.Map      // the set of members that are being told of a commit
}

// New starts to accept calls from a stream.
func New(stream *Stream, st *store.Store, logger hclog.Logger) *Transport {
	t := &Transport{node: stream.node, store: st, stream: stream, logger: logger, inbox: make(chan raft.RPC), progressed: make(chan struct{}, 1)}
	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: stream, ServerAddressProvider: stream, Logger: stream.RaftLogger(logger),
		MaxPool: pooledConns, Timeout: peer.CallTimeout, MsgpackUseNewTimeFormat: true,
		// With more, a rejected append can stall a follower for good (hashicorp/raft#612), and appends would bypass AppendEntries.
		MaxRPCsInFlight: 1,
	})
	t.receiving.Go(t.receive)
	t.receiving.Go(t.announceCommits)
	return t
}

func header() raft.RPCHeader { return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax} }

// Close closes the stream, and with it every connection.
func (t *Transport) Close() error {
	defer t.receiving.Wait()
	return t.NetworkTransport.Close()
}

// StartElection starts an election at once. It skips pre-vote, so it deposes a healthy leader.
func (t *Transport) StartElection() {
	request := &raft.TimeoutNowRequest{RPCHeader: header()}
	t.deliver(raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
}

// StartElectionOn has another member start an election at once.
func (t *Transport) StartElectionOn(m member.Member) {
	request := &raft.TimeoutNowRequest{RPCHeader: header()}
	err := retryDeadConns(func() error {
		return t.TimeoutNow(m.ID, raft.ServerAddress(m.Address), request, new(raft.TimeoutNowResponse))
	})
	if err != nil {
		t.logger.Debug("no answer to the call to stand for election", "server", m.Name(), "error", err)
	}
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
