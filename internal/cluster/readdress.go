package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/raft"
)

// Raft's main loop overwrites its record of a peer whose address changes, while the goroutine that
// replicates to that peer reads the record with no lock after each call (updateLastAppended in
// replication.go, up to v1.8.0). So an address changes only while that goroutine is held inside a call.

// calls holds, for each member, a channel with a token for each replicating call under way.
type calls struct{ tokens sync.Map }

func (c *calls) to(id raft.ServerID) chan struct{} {
	tokens, known := c.tokens.Load(id)
	if !known {
		tokens, _ = c.tokens.LoadOrStore(id, make(chan struct{}, math.MaxInt32)) // tokens take no room
	}
	return tokens.(chan struct{}) //nolint:forcetypeassert // Nothing else is stored.
}

// enter marks the start of a call. The call's end waits while its token is borrowed.
func (c *calls) enter(id raft.ServerID) (leave func()) {
	tokens := c.to(id)
	tokens <- struct{}{}
	return func() { <-tokens }
}

// hold waits for a call to a member, and keeps it from returning until release.
func (c *calls) hold(ctx context.Context, id raft.ServerID) (release func(), err error) {
	tokens := c.to(id)
	select {
	case <-tokens:
		return func() { tokens <- struct{}{} }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// readdress records a member's new address, and leaves its vote alone.
func (c *Cluster) readdress(ctx context.Context, r *raft.Raft, m Member) error {
	release := func() {}
	if m.ID != c.identity.Load().Member {
		soon, cancel := context.WithTimeout(ctx, rpcTimeout)
		defer cancel()
		var err error
		if release, err = c.transport.Load().calls.hold(soon, m.ID); err != nil {
			return fmt.Errorf("%w: %w", ErrNotAppended, err)
		}
	}
	recorded := r.AddNonvoter(m.ID, c.recordOf(m), 0, rpcTimeout)
	// The commit may need the call that is held. This needs only heartbeats, and the main loop turns to
	// it after the change.
	_ = await(ctx, r.VerifyLeader())
	release()
	return await(ctx, recorded)
}

// recordAddresses brings the configuration up to date after servers have moved, for the sake of
// those that have no --peers. It records an address that works and that its server confirms.
func (c *Cluster) recordAddresses(ctx context.Context, r *raft.Raft, probes []probe) {
	for _, s := range r.GetConfiguration().Configuration().Servers {
		recorded, _, _ := strings.Cut(string(s.Address), insteadOf)
		i := slices.IndexFunc(probes, func(p probe) bool { return p.Member == s.ID })
		if i < 0 || probes[i].at != probes[i].Address || probes[i].at == recorded {
			continue
		}
		err := c.change(ctx, func(r *raft.Raft, members []Member) error {
			if j := slices.IndexFunc(members, func(m Member) bool { return m.ID == s.ID }); j >= 0 {
				moved := members[j]
				moved.Address = probes[i].at
				return c.readdress(ctx, r, moved)
			}
			return nil
		})
		c.config.Logger.Debug("recording a new address", "server", nameOf(s.ID), "error", err)
	}
}
