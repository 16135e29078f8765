package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/spec"
)

// The defaults of a Config.
const (
	DefaultName             = "s1"
	DefaultDataDir          = "berth-data"
	DefaultHostSuspectAfter = 10 * time.Second
	DefaultHostLostAfter    = 30 * time.Second
	DefaultSnapshotEvery    = 16384
	DefaultSnapshotBytes    = 64 << 20
	DefaultMaxConnections   = 65536
)

const (
	minSuspectAfter = 100 * time.Millisecond
	// minConnections leaves room for Raft's connections.
	minConnections = 128
	maxCallerRate  = 1_000_000
)

// Config describes a server. The zero Config is a cluster of one on api.DefaultAddress.
type Config struct {
	// Name may be left out when Listen is one of the Peers' addresses.
	Name string
	// Listen defaults to this server's address in Peers.
	Listen string
	// Listener, if set, is used in place of Listen. The server closes it.
	Listener net.Listener
	DataDir  string
	// Peers maps the name of every server, this one included, to its address. Give each server the
	// same names.
	Peers map[string]string
	// Join holds addresses of members of a cluster. An empty server asks them to take it in, and
	// never forms a cluster of its own.
	Join []string
	// Advertise is where the other servers reach this one. It defaults to this server's address in
	// Peers, or else to Listen.
	Advertise string

	// TLSCA, TLSCert and TLSKey are PEM files, which are read again whenever they change. With them the
	// server speaks only TLS, and every caller needs a token. Without them it listens only on loopback.
	TLSCA, TLSCert, TLSKey string
	// TLSPeerName is a DNS name that only this cluster's servers have in their certificates. It
	// defaults to peer.berth.internal.
	TLSPeerName string
	// FirstTokenHash is the SHA-256, in hexadecimal, of a secret. It becomes the token "admin" of a
	// cluster that has never had a token.
	FirstTokenHash string
	// Insecure lets a server without TLS listen on any address. Whoever can reach it may change anything.
	Insecure bool
	// MaxConnections is how many may be open before the idlest are closed.
	MaxConnections int
	// CallerRate is how many requests a second this server takes from each token or, without TLS, from each
	// address. Zero sets no limit.
	CallerRate int

	// HostSuspectAfter is the silence after which a host takes no new work.
	HostSuspectAfter time.Duration
	// HostLostAfter is the silence after which a host's replicas move.
	HostLostAfter time.Duration
	// DeclaredOnly makes a host that nobody declared register cordoned.
	DeclaredOnly bool
	// SnapshotEvery is the number of log entries between snapshots.
	SnapshotEvery uint64
	// SnapshotBytes is the size of the log between snapshots, if it is reached first.
	SnapshotBytes int64

	// Logger defaults to one that discards.
	Logger hclog.Logger
}

func (c *Config) fillIn() {
	for name, address := range c.Peers {
		if c.Name == "" && address == c.Listen {
			c.Name = name
		}
	}
	if len(c.Peers)+len(c.Join) == 0 {
		c.Name = cmp.Or(c.Name, DefaultName)
	}
	c.Listen = cmp.Or(c.Listen, c.Peers[c.Name], api.DefaultAddress)
	c.DataDir = cmp.Or(c.DataDir, DefaultDataDir)
	c.HostSuspectAfter = cmp.Or(c.HostSuspectAfter, DefaultHostSuspectAfter)
	c.HostLostAfter = cmp.Or(c.HostLostAfter, DefaultHostLostAfter)
	c.SnapshotEvery = cmp.Or(c.SnapshotEvery, DefaultSnapshotEvery)
	c.SnapshotBytes = cmp.Or(c.SnapshotBytes, DefaultSnapshotBytes)
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
}

func (c *Config) check() error {
	if c.Name == "" && len(c.Join) > 0 {
		return errors.New("--name is needed with --join, and must be one that no other server has")
	}
	if c.Name == "" {
		return errors.New("--name is needed, to say which of the --peers this server is")
	}
	if err := spec.CheckName(c.Name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	if c.HostSuspectAfter < minSuspectAfter {
		return fmt.Errorf("--host-suspect-after must be at least %s", minSuspectAfter)
	}
	if c.HostLostAfter < c.HostSuspectAfter {
		return fmt.Errorf("--host-lost-after (%s) must not be less than --host-suspect-after (%s)", c.HostLostAfter, c.HostSuspectAfter)
	}
	if c.SnapshotBytes < 0 {
		return errors.New("--snapshot-bytes must be above zero")
	}
	if c.MaxConnections < minConnections {
		return fmt.Errorf("--max-connections must be at least %d", minConnections)
	}
	if c.CallerRate < 0 || c.CallerRate > maxCallerRate {
		return fmt.Errorf("--caller-rate must be from 1 to %d, or 0 for no limit", maxCallerRate)
	}
	if err := c.checkTLS(); err != nil {
		return err
	}
	if err := c.checkPeers(); err != nil {
		return fmt.Errorf("--peers: %w", err)
	}
	if err := cluster.CheckAddress(c.Advertise); err != nil && c.Advertise != "" {
		return fmt.Errorf("--advertise: %w", err)
	}
	return c.checkJoin()
}

func (c *Config) checkJoin() error {
	if len(c.Join) > cluster.MaxMembers {
		return fmt.Errorf("--join: a cluster has at most %d servers", cluster.MaxMembers)
	}
	for _, address := range c.Join {
		if err := cluster.CheckAddress(address); err != nil {
			return fmt.Errorf("--join: %w", err)
		}
	}
	if len(c.Join) > 0 && cluster.IsWildcard(c.address(c.Listen)) {
		return fmt.Errorf("--advertise is needed with --join, because other servers cannot reach this one at %s", c.Listen)
	}
	return nil
}

// address returns where the other servers reach this one. A DNS name in Listen is kept as a name.
func (c *Config) address(bound string) string {
	if c.Listener == nil && cluster.CheckAddress(c.Listen) == nil {
		bound = c.Listen
	}
	return cmp.Or(c.Advertise, c.Peers[c.Name], bound)
}

func (c *Config) checkPeers() error {
	if _, listed := c.Peers[c.Name]; !listed && len(c.Peers) > 0 {
		return fmt.Errorf("this server, %s, is not listed; add it, or correct --name", c.Name)
	}
	return cluster.CheckPeers(c.Peers)
}
