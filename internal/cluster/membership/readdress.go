package membership

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

// readdress records a member's new address, and leaves its vote alone.
func (g *Manager) readdress(ctx context.Context, r *raft.Raft, m member.Member) error {
	release := func() {}
	if m.ID != g.node.Identity().Member {
		soon, cancel := context.WithTimeout(ctx, peer.CallTimeout)
		defer cancel()
		var err error
		if release, err = g.transport.Load().HoldReplication(soon, m.ID); err != nil {
			return fmt.Errorf("%w: %w", node.ErrNotAppended, err)
		}
	}
	recorded := r.AddNonvoter(m.ID, g.node.Book().Record(m), 0, peer.CallTimeout)
	// The commit may need the call that is held, so it cannot be awaited yet. VerifyLeader needs only
	// heartbeats, and Raft's main loop answers it after it has made the change.
	_ = node.Await(ctx, r.VerifyLeader())
	release()
	return node.Await(ctx, recorded)
}

// RecordAddresses brings the configuration up to date after servers have moved, for the sake of
// those that have no --peers. It records an address that works and that its server confirms.
func (g *Manager) RecordAddresses(ctx context.Context, probes []peer.Probe) {
	for _, s := range g.node.Raft().GetConfiguration().Configuration().Servers {
		recorded := member.RecordedAddress(s.Address)
		i := slices.IndexFunc(probes, func(p peer.Probe) bool { return p.Member == s.ID })
		if i < 0 || probes[i].At != probes[i].Address || probes[i].At == recorded {
			continue
		}
		err := g.change(ctx, func(r *raft.Raft, members member.List) error {
			if j := slices.IndexFunc(members, func(m member.Member) bool { return m.ID == s.ID }); j >= 0 {
				moved := members[j]
				moved.Address = probes[i].At
				return g.readdress(ctx, r, moved)
			}
			return nil
		})
		g.logger.Debug("recording a new address", "server", member.NameOf(s.ID), "error", err)
	}
}
