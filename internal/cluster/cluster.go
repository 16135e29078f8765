// Package cluster runs one server's part in Raft: its stores and transport, forming a cluster, changing
// its members, and watching the leader. It knows nothing of what the entries mean.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/internal/pki"
)

// heartbeatTimeout is also the election timeout and the leader's lease. Shorter ones cause
// elections on a busy machine; election.go finds a dead leader sooner.
const heartbeatTimeout = 500 * time.Millisecond

// cachedEntries spares the disk a read of each entry for each follower. One entry is in flight, so few will do.
const cachedEntries = 8

// Config describes one server's place in a cluster.
type Config struct {
	Name    string
	Address string // where the others reach it
	DataDir string
	// Peers maps the name of each server, this one included, to its address. It is empty for a
	// cluster of one, and may be for a cluster that has formed.
	Peers map[string]string
	// Join holds addresses of members. With any, an empty server never forms a cluster of its own.
	Join []string
	// Identity is nil for a cluster without TLS.
	Identity *pki.Identity
	// SnapshotEvery is the number of log entries between snapshots.
	SnapshotEvery uint64
	// SnapshotBytes is the size of the log between snapshots, if it is reached first.
	SnapshotBytes int64

	FSM      raft.FSM
	Revision func() uint64 // the revision that the FSM has applied
	// Stop is called with a fault that this server cannot carry on from.
	Stop   func(error)
	Logger hclog.Logger
}

// Cluster is one server's part in Raft.
type Cluster struct {
	config Config
	store  *store
	stream *streamLayer
	client *http.Client
	haste  float64 // for hasten

	identity  atomic.Pointer[identity]
	raft      atomic.Pointer[raft.Raft] // nil until the cluster has formed
	transport atomic.Pointer[transport]
	tenure    atomic.Pointer[tenure]
	invited   bool // used only while forming

	// changing admits one change of members or leader at a time, and appending lets a hand-over hold
	// the log still. Each is a lock that can be waited for with a context.
	changing, appending *semaphore.Weighted

	mu         sync.Mutex
	lastSeen   map[string]uint64    // each peer's revision when it last answered
	lastMember map[string]time.Time // when each name was last seen among the members
}

// Open locks the data directory and reads who this server is.
func Open(config Config) (*Cluster, error) {
	st, err := openStore(config)
	if err != nil {
		return nil, err
	}
	c := newCluster(config, st)
	if err := c.loadIdentity(); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	return c, nil
}

func newCluster(config Config, st *store) *Cluster {
	c := &Cluster{
		config: config, store: st, haste: maxHaste * rand.Float64(),
		changing: semaphore.NewWeighted(1), appending: semaphore.NewWeighted(1),
		lastSeen: map[string]uint64{}, lastMember: map[string]time.Time{},
	}
	c.stream = newStreamLayer(c)
	c.client = &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.dial(ctx, address, rpcTimeout)
		},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
	c.setLeader(Member{})
	return c
}

// Client reaches the other servers.
func (c *Cluster) Client() *http.Client { return c.client }

// ID returns the cluster's id, which is empty until it has formed.
func (c *Cluster) ID() string { return c.identity.Load().Cluster }

// FormedAs returns the id that the cluster formed with, before any recovery.
func (c *Cluster) FormedAs() string {
	id := c.identity.Load()
	if len(id.Supersedes) > 0 {
		return id.Supersedes[0]
	}
	return id.Cluster
}

// Run takes part in the cluster until ctx ends, and then closes the data directory. While this
// server leads, it runs lead, whose context ends with the term.
func (c *Cluster) Run(ctx context.Context, lead func(term context.Context)) (err error) {
	defer func() {
		c.client.CloseIdleConnections()
		err = errors.Join(err, c.stream.Close(), c.store.Close())
	}()
	if err := c.form(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	transport := newTransport(c)
	c.transport.Store(transport)
	r, err := c.startRaft(transport)
	if err != nil {
		return errors.Join(err, transport.Close())
	}
	var running sync.WaitGroup
	running.Go(func() { c.followLeader(ctx, r) })
	running.Go(func() { c.watchLeader(ctx, r, transport) })
	running.Go(func() { c.watchStanding(ctx, r) })
	running.Go(func() { c.promote(ctx, r) })
	running.Go(func() { c.compact(ctx, r) })
	running.Go(func() { leadEachTerm(ctx, r, lead) })
	running.Wait()

	stopped := r.Shutdown()
	// Closing the connections first ends any call that is waiting on a frozen peer.
	return errors.Join(transport.Close(), stopped.Error())
}

func (c *Cluster) startRaft(transport *transport) (*raft.Raft, error) {
	id := c.identity.Load()
	config := raft.DefaultConfig()
	config.LocalID = id.Member
	config.Logger = c.raftLogger()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = heartbeatTimeout, heartbeatTimeout, heartbeatTimeout
	config.SnapshotInterval, config.SnapshotThreshold = time.Second, hasten(c.config.SnapshotEvery, c.haste)
	config.TrailingLogs = c.trailingLogs()
	config.NoLegacyTelemetry = true
	config.ShutdownOnRemove = false

	st := c.store
	if used, err := raft.HasExistingState(st, st, st.snapshots); err != nil {
		return nil, fmt.Errorf("read %s: %w", c.config.DataDir, err)
	} else if !used && len(id.Founders) > 0 {
		if err := raft.BootstrapCluster(config, st, st, st.snapshots, transport, configurationOf(id.Founders)); err != nil {
			return nil, fmt.Errorf("form the cluster: %w", err)
		}
	}
	cached, err := raft.NewLogCache(cachedEntries, st)
	if err != nil {
		return nil, err
	}
	r, err := raft.NewRaft(config, c.config.FSM, cached, st, st.snapshots, transport)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", c.config.DataDir, err)
	}
	c.raft.Store(r)
	if members := c.members(); len(members) == 1 && members[0].ID == id.Member {
		transport.standForElection() // there is nobody to wait for
	}
	return r, nil
}

// pause waits for a while, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
