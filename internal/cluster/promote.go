package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// promotionRound is how far behind the leader a newcomer may be, in time, and count as caught up.
const promotionRound = 200 * time.Millisecond

// promote gives each member that has caught up its vote. It goes by the configuration alone, so a
// new leader carries on where the last left off.
func (c *Cluster) promote(ctx context.Context, r *raft.Raft) {
	for {
		index, revision := r.LastIndex(), c.config.Revision()
		leading := r.State() == raft.Leader
		if !pause(ctx, promotionRound) {
			return
		}
		if !leading {
			continue
		}
		waiting := slices.DeleteFunc(c.members(), func(m Member) bool { return m.Voter })
		for i, p := range c.probeAll(ctx, waiting) {
			if m := waiting[i]; c.fault(m, &p) == nil && p.LastIndex >= index && p.Revision >= revision {
				if err := c.giveVote(ctx, m.ID); err != nil {
					c.config.Logger.Debug("could not give a server its vote", "server", m.Name(), "error", err)
				}
			}
		}
	}
}

func (c *Cluster) giveVote(ctx context.Context, id raft.ServerID) error {
	return c.change(ctx, func(r *raft.Raft, _ []Member) error {
		for _, s := range r.GetConfiguration().Configuration().Servers {
			if s.ID == id { // or it has just been removed, and AddVoter would bring it back
				c.config.Logger.Info("a server has caught up, and now votes", "server", nameOf(id))
				return await(ctx, r.AddVoter(id, s.Address, 0, rpcTimeout))
			}
		}
		return nil
	})
}
