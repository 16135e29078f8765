package membership

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/problem"
)

// retryWindow is how long a repeated removal of a server still succeeds.
const retryWindow = time.Minute

// Remove takes a server out of the cluster. A leader does not remove itself: it transfers leadership, and
// returns node.ErrNotAppended so that its successor is asked.
func (g *Manager) Remove(ctx context.Context, name string, dryRun bool) error {
	return g.change(ctx, func(r *raft.Raft, members member.List) error {
		leaving, isMember := members.Named(name)
		if !isMember && g.wasRecentMember(name) {
			return nil // a retry
		} else if !isMember {
			return noSuchPeer(name, members)
		}
		staying := slices.DeleteFunc(members, func(m member.Member) bool { return m.ID == leaving.ID })
		probes := g.node.ProbeAll(ctx, staying)
		if err := g.checkQuorumOf(staying, probes, name); err != nil || dryRun {
			return err
		}
		if name == g.name {
			if err := g.transferTo(ctx, r, staying); err != nil {
				return err
			}
			return node.ErrNotAppended
		}
		// The record comes first, so that no crash leaves a server removed and free to return.
		if err := g.removed.Record(ctx, leaving, probes); err != nil {
			return err
		}
		g.logger.Info("removing a server", "server", name)
		g.NoteMembers(member.List{leaving})
		return node.Await(ctx, r.RemoveServer(leaving.ID, 0, peer.CallTimeout))
	})
}

func (g *Manager) checkQuorumOf(staying member.List, probes []peer.Probe, leaving string) error {
	var up, down member.List
	for i, p := range probes {
		if m := staying[i]; m.Voter && g.health.Fault(m, &p) == nil {
			up = append(up, m)
		} else if m.Voter {
			down = append(down, m)
		}
	}
	switch {
	case len(up)+len(down) == 0:
		return problem.New(api.CodeWouldLoseQuorum, "%s is the only voter; add another server first", leaving)
	case len(up) < staying.Majority():
		return problem.New(api.CodeWouldLoseQuorum, "without %s, only %d of %d voters would be healthy, which is no majority; first bring back or remove %s",
			leaving, len(up), len(up)+len(down), down.Names())
	}
	return nil
}

// NoteMembers records who is a member now, so that Remove can tell a retry from a mistaken name.
func (g *Manager) NoteMembers(members member.List) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range members {
		g.lastMember[m.Name()] = time.Now()
	}
	maps.DeleteFunc(g.lastMember, func(_ string, at time.Time) bool { return time.Since(at) > retryWindow })
}

func (g *Manager) wasRecentMember(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.lastMember[name].IsZero()
}
