package cluster

import (
	"context"
	"net/http"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/bootstrap"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
)

// This file is what the rest of the server calls. The packages beneath do the work.

// Member is a server of the cluster.
type Member = member.Member

// MaxMembers is the most servers that a cluster has.
const MaxMembers = member.Max

var (
	// ErrNotAppended marks an entry or a change that surely took no effect. After any other error it may have.
	ErrNotAppended = node.ErrNotAppended
	// ErrRemoved marks the error with which a server stops because it is no longer a member.
	ErrRemoved = bootstrap.ErrRemoved
)

// CheckAddress says why other servers could not reach a server at an address.
func CheckAddress(address string) error { return member.CheckAddress(address) }

// CheckPeers says why some names and addresses cannot be the servers of one cluster.
func CheckPeers(peers map[string]string) error { return member.CheckPeers(peers) }

// IsWildcard reports whether an address is one to listen on, which names no machine.
func IsWildcard(address string) bool { return member.IsWildcard(address) }

// Client reaches the other servers.
func (c *Cluster) Client() *http.Client { return c.client.HTTP }

// ID returns the cluster's id, which is empty until it has formed.
func (c *Cluster) ID() string { return c.node.Identity().Cluster }

// FormedAs returns the id that the cluster formed with, before any recovery.
func (c *Cluster) FormedAs() string { return c.node.Identity().FormedAs() }

// Leader returns the leader, whose ID is empty if there is none, and a context that ends when that changes.
func (c *Cluster) Leader() (leader Member, isSelf bool, current context.Context) {
	return c.node.Leader()
}

// InTouch reports whether this server keeps up with a leader, or has been without one for no longer than an election takes.
// The context from Leader ends when that time is up.
func (c *Cluster) InTouch() bool { return !c.node.Leaderless() && !c.health.Behind() }

// Addresses returns where each member is, without asking any of them.
func (c *Cluster) Addresses() (addresses []string) {
	for _, m := range c.node.Members() {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// VoterAddresses is Addresses without the members that are still catching up.
func (c *Cluster) VoterAddresses() (addresses []string) {
	for _, m := range c.node.Members() {
		if m.Voter {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}

// Status asks every member how it is. It needs no leader, and takes at most half a second.
func (c *Cluster) Status(ctx context.Context) api.Status {
	status := c.health.Status(ctx)
	status.Format, status.Barred = c.config.Format(), c.removed.Barred()
	return status
}

// Bars reports whether a certificate with a common name is that of a removed server.
func (c *Cluster) Bars(name string) bool { return c.removed.Bars(name) }

// KnowsWhatIsCommitted reports whether a leader has told this server how much of its log to apply.
// Until then its state is only its last snapshot.
func (c *Cluster) KnowsWhatIsCommitted() bool {
	r := c.node.Raft()
	return r != nil && r.CommitIndex() > 0
}

// Term returns the current term. Like Barrier and Append, it is for the leader's use.
func (c *Cluster) Term() uint64 { return c.node.Raft().CurrentTerm() }

// Barrier waits until the FSM has applied everything in the log.
func (c *Cluster) Barrier(ctx context.Context) error { return c.node.Barrier(ctx) }

// Append waits until an entry is committed and this server's FSM has applied it.
func (c *Cluster) Append(ctx context.Context, entry []byte) error { return c.node.Append(ctx, entry) }

// Add makes the server at an address a member, or records a member's new address.
//
// Add, Remove and Transfer are safe to repeat, and a dry run stops after the checks. An error is an
// *api.Problem if the change was refused, and wraps ErrNotAppended if another server must be asked.
func (c *Cluster) Add(ctx context.Context, name, address string, dryRun bool) error {
	return c.membership.Add(ctx, name, address, dryRun)
}

// Remove takes a server out of the cluster.
func (c *Cluster) Remove(ctx context.Context, name string, dryRun bool) error {
	return c.membership.Remove(ctx, name, dryRun)
}

// Transfer passes leadership on, and returns once another server has it.
func (c *Cluster) Transfer(ctx context.Context, transfer api.Transfer, dryRun bool) error {
	return c.membership.Transfer(ctx, transfer, dryRun)
}

// StepDown transfers leadership if this server has it and is not alone.
func (c *Cluster) StepDown(ctx context.Context) error { return c.membership.StepDown(ctx) }
