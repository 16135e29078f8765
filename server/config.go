package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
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
)

const minSuspectAfter = 100 * time.Millisecond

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
	if len(c.Peers) > cluster.MaxMembers {
		return fmt.Errorf("a cluster has at most %d servers", cluster.MaxMembers)
	}
	owners := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Peers)) {
		address := c.Peers[name]
		if err := spec.CheckName(name); err != nil {
			return err
		}
		if cluster.CheckAddress(address) != nil {
			return fmt.Errorf("the address of %s, %q, must be HOST:PORT", name, address)
		}
		if other, taken := owners[address]; taken {
			return fmt.Errorf("%s and %s have the same address", other, name)
		}
		owners[address] = name
	}
	return nil
}
