// Package cluster runs one server's part in Raft. It knows nothing of what the entries mean. It only wires
// together the packages beneath it, each of which imports only those before it here:
//
//	member      who the servers are, and their addresses
//	peer        the calls that servers make to each other over HTTP
//	store       the data directory
//	node        this server's view of the members, the leader and the log
//	formats     the highest format that each member reads
//	removed     keeping removed servers out
//	transport   Raft's connections and calls
//	compaction  when to take a snapshot
//	election    replacing a dead leader quickly
//	health      judging the members, for the status
//	bootstrap   forming or joining a cluster, and noticing removal
//	membership  adding and removing members, and transferring leadership
//	survivor    recovery from one data directory
package cluster

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/bootstrap"
	"github.com/berth/berth/internal/cluster/compaction"
	"github.com/berth/berth/internal/cluster/election"
	"github.com/berth/berth/internal/cluster/formats"
	"github.com/berth/berth/internal/cluster/health"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/membership"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/removed"
	"github.com/berth/berth/internal/cluster/store"
	"github.com/berth/berth/internal/cluster/transport"
	"github.com/berth/berth/internal/pki"
)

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
	// MaxFormat is the highest format that this build reads, and Format returns the cluster's committed
	// format. Either is 1 if it is left out.
	MaxFormat int
	Format    func() int
	// Writer, if set, returns what is wrong with this server's writer, or nil.
	Writer func() *api.Writer
	// Removals, if set, remembers the servers that were removed.
	Removals removed.Store
	// Stop is called with a fault that this server cannot carry on from.
	Stop   func(error)
	Logger hclog.Logger
}

// Cluster is one server's part in Raft.
type Cluster struct {
	config     Config
	store      *store.Store
	client     *peer.Client
	node       *node.Node
	formats    *formats.Registry
	removed    *removed.Guard
	stream     *transport.Stream
	compactor  *compaction.Compactor
	detector   *election.Detector
	health     *health.Monitor
	bootstrap  *bootstrap.Bootstrapper
	membership *membership.Manager
}

// Open locks the data directory and reads who this server is.
func Open(config Config) (*Cluster, error) {
	if config.Format == nil {
		config.Format = func() int { return 1 }
	}
	st, err := store.Open(config.DataDir, config.Stop)
	if err != nil {
		return nil, err
	}
	if err := st.Claim(config.Name); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	c, logger := &Cluster{config: config, store: st, client: peer.NewClient(config.Identity)}, config.Logger
	book := member.AddressBook{Name: config.Name, Address: config.Address, Peers: config.Peers, Join: config.Join}
	c.node = node.New(node.Config{Book: book, Store: st, Client: c.client, Revision: config.Revision, Describe: c.describe, Observe: c.observe, Logger: logger})
	if c.formats, err = formats.Open(c.node, st); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	c.removed = removed.NewGuard(c.node, config.Removals, config.Identity, logger)
	c.stream = transport.NewStream(c.node, c.client)
	c.compactor = compaction.New(compaction.Limits{Entries: config.SnapshotEvery, Bytes: config.SnapshotBytes}, st, logger)
	c.detector = election.NewDetector(c.node, st, c.client, c.stream, logger)
	c.health = health.NewMonitor(c.node, c.formats)
	c.bootstrap = bootstrap.New(c.node, st, c.client, logger)
	c.membership = membership.New(c.node, c.health, c.removed, config.Format, logger)
	if err := c.bootstrap.CheckNotRemoved(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *Cluster) describe(report *peer.Report) {
	report.MaxFormat, report.Formats = c.config.MaxFormat, c.formats.Remembered()
	report.Receiving, report.Certificate = c.stream.Receiving(), c.config.Identity.Name()
	if c.config.Identity != nil {
		report.CertificateExpires = c.config.Identity.Expires()
	}
	if c.config.Writer != nil {
		report.Writer = c.config.Writer()
	}
}

func (c *Cluster) observe(p peer.Probe) {
	c.health.Observe(p)
	c.removed.Observe(p)
	if err := c.formats.Observe(p); err != nil {
		c.config.Stop(fmt.Errorf("save the members' formats: %w", err))
	}
}

func (c *Cluster) close() error {
	c.client.HTTP.CloseIdleConnections()
	return errors.Join(c.stream.Close(), c.store.Close())
}

// Route is a handler that the other servers expect on this one's port.
type Route struct {
	Method, Path string
	Handler      http.HandlerFunc
	// OpenToRemoved marks the routes by which a server finds out that it was removed.
	OpenToRemoved bool
}

// Routes returns the routes that servers use among themselves.
func (c *Cluster) Routes() []Route {
	return []Route{
		{http.MethodGet, peer.ProbePath, func(w http.ResponseWriter, _ *http.Request) { peer.Answer(w, c.node.Report()) }, true},
		{http.MethodGet, peer.SuspectPath, c.detector.ServeSuspect, false},
		{http.MethodPost, peer.JoinPath, c.membership.ServeJoin, true},
		{http.MethodGet, peer.RaftPath, c.stream.ServeUpgrade, false},
	}
}
