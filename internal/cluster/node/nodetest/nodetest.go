// Package nodetest starts real nodes for the tests of the parts of package cluster.
package nodetest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/store"
)

// Server is a node with a data directory that is closed when the test ends.
type Server struct {
	*node.Node
	Store  *store.Store
	Client *peer.Client
	// FSM may be replaced before Start. By default it keeps nothing.
	FSM raft.FSM
}

// New returns the server s1/a, whose Raft has not started. With no other members it is a cluster of one.
func New(t *testing.T, others ...member.Member) *Server {
	t.Helper()
	return NewWithID(t, "s1/a", others...)
}

// NewWithID is New for another server.
func NewWithID(t *testing.T, id raft.ServerID, others ...member.Member) *Server {
	t.Helper()
	st, err := store.Open(t.TempDir(), func(err error) { t.Error(err) })
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	self := member.Member{ID: id, Address: "127.0.0.1:1", Voter: true}
	check(t, st.SaveIdentity(member.Identity{Member: self.ID, Cluster: "c", Founders: append(member.List{self}, others...)}))
	s := &Server{Store: st, Client: peer.NewClient(nil), FSM: EmptyFSM{}}
	s.Node = node.New(node.Config{
		Book: member.AddressBook{Name: self.Name(), Address: self.Address}, Store: st, Client: s.Client,
		Revision: func() uint64 { return 0 }, Describe: func(*peer.Report) {}, Observe: func(peer.Probe) {}, Logger: hclog.NewNullLogger(),
	})
	return s
}

// Start runs Raft until the test ends. A nil transport reaches nobody.
func (s *Server) Start(t *testing.T, trans raft.Transport, configure func(*raft.Config)) {
	t.Helper()
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = s.Identity().Member, hclog.NewNullLogger()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 20*time.Millisecond, 20*time.Millisecond, 20*time.Millisecond
	if configure != nil {
		configure(config)
	}
	if trans == nil {
		_, trans = raft.NewInmemTransport("")
	}
	check(t, raft.BootstrapCluster(config, s.Store, s.Store, s.Store.Snapshots(), trans, s.Identity().Founders.AsVoters()))
	r, err := raft.NewRaft(config, s.FSM, s.Store.CachedLog(), s.Store, s.Store.Snapshots(), trans)
	check(t, err)
	s.Attach(r)
	t.Cleanup(func() { check(t, r.Shutdown().Error()) })
}

// Lead starts a cluster of one, and returns once it leads.
func (s *Server) Lead(t *testing.T, trans raft.Transport, configure func(*raft.Config)) {
	t.Helper()
	s.Start(t, trans, configure)
	Eventually(t, "the server leads", func() bool { return s.Raft().State() == raft.Leader })
}

// Peer serves a handler on loopback until the test ends, as a voter with an id.
func Peer(t *testing.T, id raft.ServerID, handler http.HandlerFunc) member.Member {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return member.Member{ID: id, Address: server.Listener.Addr().String(), Voter: true}
}

// Eventually waits up to a minute for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !holds() {
		if !node.Pause(ctx, 5*time.Millisecond) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// EmptyFSM keeps nothing.
type EmptyFSM struct{ emptyFSM }

type emptyFSM struct{}

func (emptyFSM) Apply(*raft.Log) any                  { return nil }
func (emptyFSM) Snapshot() (raft.FSMSnapshot, error)  { return emptyFSM{}, nil }
func (emptyFSM) Restore(io.ReadCloser) error          { return nil }
func (emptyFSM) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (emptyFSM) Release()                             {}
