package membership

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

// promotionRound is how far behind the leader a newcomer may be, in time, and count as caught up.
const promotionRound = 200 * time.Millisecond

// Promote gives each member that has caught up its vote, until ctx ends. It
// goes by the configuration alone, so a new leader carries on where the last left off.
func (g *Manager) Promote(ctx context.Context) {
	r := g.node.Raft()
	for {
		index, revision := r.LastIndex(), g.node.Report().Revision
		leading := r.State() == raft.Leader
		if !node.Pause(ctx, promotionRound) {
			return
		}
		if !leading {
			continue
		}
		waiting := slices.DeleteFunc(g.node.Members(), func(m member.Member) bool { return m.Voter })
		for i, p := range g.node.ProbeAll(ctx, waiting) {
			if m := waiting[i]; g.health.Fault(m, &p) == nil && p.LastIndex >= index && p.Revision >= revision {
				if err := g.giveVote(ctx, m.ID); err != nil {
					g.logger.Debug("could not give a server its vote", "server", m.Name(), "error", err)
				}
			}
		}
	}
}

func (g *Manager) giveVote(ctx context.Context, id raft.ServerID) error {
	return g.change(ctx, func(r *raft.Raft, _ member.List) error {
		for _, s := range r.GetConfiguration().Configuration().Servers {
			if s.ID == id { // or it has just been removed, and AddVoter would bring it back
				g.logger.Info("a server has caught up, and now votes", "server", member.NameOf(id))
				return node.Await(ctx, r.AddVoter(id, s.Address, 0, peer.CallTimeout))
			}
		}
		return nil
	})
}
