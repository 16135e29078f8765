package cluster

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/localcluster"
)

// testServer is a whole Cluster on a port of its own. Its FSM takes every entry as a raise to format 2.
type testServer struct {
	*Cluster
	raft.MockFSM
	t      *testing.T
	config Config
	raised atomic.Bool
	stop   func()
}

func (s *testServer) Apply(*raft.Log) any {
	s.raised.Store(true)
	return nil
}

func newServers(t *testing.T, names ...string) (servers []*testServer) {
	peers := map[string]string{}
	for _, name := range names {
		address, err := localcluster.FreeAddress()
		if err != nil {
			t.Fatal(err)
		}
		peers[name] = address
		servers = append(servers, &testServer{t: t, stop: func() {}, config: Config{
			Name: name, Address: address, DataDir: t.TempDir(), Peers: peers, SnapshotEvery: 1 << 20, SnapshotBytes: 1 << 30,
			Revision: func() uint64 { return 0 }, Stop: func(err error) { t.Error(err) }, Logger: hclog.NewNullLogger(),
		}})
	}
	return servers
}

// run starts the server, or starts it again, as a build that reads a format.
func (s *testServer) run(maxFormat int) {
	s.stop()
	s.config.MaxFormat, s.config.FSM = maxFormat, s
	s.config.Format = func() int {
		if s.raised.Load() {
			return 2
		}
		return 1
	}
	c, openErr := Open(s.config)
	listener, listenErr := net.Listen("tcp", s.config.Address)
	if err := errors.Join(openErr, listenErr); err != nil {
		s.t.Fatal(err)
	}
	mux := http.NewServeMux()
	for _, route := range c.Routes() {
		mux.Handle(route.Path, route.Handler)
	}
	server := &http.Server{Handler: mux}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	running.Go(func() {
		if err := c.Run(ctx, func(context.Context) {}); err != nil {
			s.t.Error(err)
		}
	})
	s.Cluster, s.stop = c, sync.OnceFunc(func() {
		_ = server.Close()
		cancel()
		running.Wait()
	})
	s.t.Cleanup(s.stop)
}

// tryRaise raises to format 2 through whichever server leads, and returns who stood in the way.
func tryRaise(t *testing.T, servers ...*testServer) (below []string) {
	t.Helper()
	nodetest.Eventually(t, "a leader answers", func() bool {
		return slices.ContainsFunc(servers, func(s *testServer) bool {
			var err error
			below, err = s.RaiseFormat(t.Context(), 2, func(ctx context.Context) error { return s.Append(ctx, nil) })
			return err == nil
		})
	})
	return below
}

func awaitFormed(t *testing.T, servers ...*testServer) {
	t.Helper()
	nodetest.Eventually(t, "every server knows a leader", func() bool {
		return !slices.ContainsFunc(servers, func(s *testServer) bool { return !s.Status(t.Context()).Quorum })
	})
}

func TestADowngradeBlocksARaiseAndAServerThatIsDownDoesNot(t *testing.T) {
	all := newServers(t, "s1", "s2", "s3")
	for _, s := range all {
		s.run(2)
	}
	awaitFormed(t, all...)
	if !all[0].FormedWithFormat(2) || all[0].FormedWithFormat(3) {
		t.Error("a cluster of new servers must count as formed with format 2, and no higher")
	}
	all[2].run(0)
	if below := tryRaise(t, all[:2]...); !slices.Equal(below, []string{"s3"}) {
		t.Fatalf("after a downgrade of s3, %q stand in the way", below)
	}
	all[2].run(2)
	nodetest.Eventually(t, "s1 sees the upgrade", func() bool { return len(all[0].MembersBelowFormat(t.Context(), 2)) == 0 })
	all[2].stop()
	all[0].run(2)
	all[1].run(2)
	if below := tryRaise(t, all[:2]...); len(below) > 0 {
		t.Fatalf("with s3 down and the others restarted, %q stand in the way", below)
	}
	nodetest.Eventually(t, "the status shows the raise", func() bool {
		status := all[0].Status(t.Context())
		return status.Format == 2 && status.Peers[2].MaxFormat == 2
	})
}

func TestAnUpgradedClusterWasNotFormedWithTheNewFormat(t *testing.T) {
	all := newServers(t, "s1", "s2")
	all[0].run(2)
	all[1].run(0)
	awaitFormed(t, all...)
	all[1].run(2)
	awaitFormed(t, all...)
	for _, s := range all {
		if s.FormedWithFormat(2) {
			t.Errorf("%s takes the cluster for a new one", s.config.Name)
		}
	}
}

func TestAnOldServerCannotBeAddedDuringARaiseOrAfterIt(t *testing.T) {
	leader, old := newServers(t, "s1")[0], newServers(t, "s2")[0]
	old.config.Peers, old.config.Join = nil, []string{old.config.Address} // it waits to be added
	leader.run(2)
	old.run(0)
	awaitFormed(t, leader)
	add := func(ctx context.Context) error { return leader.Add(ctx, "s2", old.config.Address, false) }
	_, err := leader.RaiseFormat(t.Context(), 2, func(ctx context.Context) error {
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if err := add(brief); !errors.Is(err, ErrNotAppended) {
			t.Errorf("an add during the raise got %v", err)
		}
		return leader.Append(ctx, nil)
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := add(t.Context()); !errors.Is(err, api.CodePeerUnfit) {
		t.Errorf("an add after the raise got %v", err)
	}
	request := peer.JoinRequest{Member: old.node.Identity().Member, Address: old.config.Address, Admit: true}
	answer, err := old.client.Join(t.Context(), leader.config.Address, request)
	if want := "peer-unfit: s2 reads only format 1, and the cluster is at format 2"; err != nil || !strings.HasPrefix(answer.Refusal, want) {
		t.Errorf("a join after the raise got %+v, %v", answer, err)
	}
}
