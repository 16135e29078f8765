package membership

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

const (
	// transferTimeout bounds the pause in writes when the target fails to take over.
	transferTimeout = 4 * node.HeartbeatTimeout
	catchUpPoll     = 2 * time.Millisecond
)

// Transfer passes leadership on, and returns once another server has it.
func (g *Manager) Transfer(ctx context.Context, transfer api.Transfer, dryRun bool) error {
	return g.change(ctx, func(r *raft.Raft, candidates member.List) error {
		target, isMember := candidates.Named(transfer.To)
		switch self := g.name; {
		case transfer.To == self, transfer.To == "" && transfer.From != "" && transfer.From != self:
			return nil
		case transfer.To == "":
		case !isMember:
			return noSuchPeer(transfer.To, candidates)
		case !target.Voter:
			return unfit("%s has no vote until it has caught up, so it cannot lead yet", transfer.To)
		default:
			candidates = member.List{target}
		}
		if dryRun {
			_, err := g.chooseTarget(ctx, candidates)
			return err
		}
		if err := g.transferTo(ctx, r, candidates); err != nil {
			return err
		}
		if leader, _, _ := g.node.Leader(); transfer.To != "" && leader.ID != target.ID {
			return node.ErrNotAppended // a third server won, and is to be asked in turn
		}
		return nil
	})
}

// StepDown transfers leadership if this server has it and is not alone.
func (g *Manager) StepDown(ctx context.Context) error {
	if r := g.node.Raft(); r == nil || r.State() != raft.Leader || g.node.Members().Majority() == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	return g.Transfer(ctx, api.Transfer{}, false)
}

// transferTo holds back appends, lets the target catch up, and tells it to stand for election. Raft's
// own LeadershipTransfer does the same, but if it is interrupted, a later term on this server can
// refuse every write (hashicorp/raft#696). This leaves nothing behind in Raft.
func (g *Manager) transferTo(ctx context.Context, r *raft.Raft, candidates member.List) error {
	target, err := g.chooseTarget(ctx, candidates)
	if err != nil {
		return err
	}
	g.logger.Info("handing leadership over", "to", target.Name())
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	release, err := g.node.HoldAppends(ctx)
	if err != nil {
		return unfit("the leader is busy with a long write, and still leads; try again")
	}
	defer release()
	for g.node.Probe(ctx, target, peer.ProbeTimeout).LastIndex < r.LastIndex() {
		if !node.Pause(ctx, catchUpPoll) {
			return unfit("%s did not catch up within %s; try again, or name another server", target.Name(), transferTimeout)
		}
	}
	if r.State() != raft.Leader {
		return node.ErrNotAppended
	}
	// The election that follows is the answer that matters, and the call ends by its own timeout.
	go g.transport.Load().StartElectionOn(target)
	// Stay until the target has won: it may need this server's vote.
	for {
		leader, isSelf, current := g.node.Leader()
		if leader.ID != "" && !isSelf {
			return nil
		}
		select {
		case <-current.Done():
		case <-ctx.Done():
			return unfit("%s did not take over within %s; see who leads now, and try again", target.Name(), transferTimeout)
		}
	}
}

// chooseTarget returns the healthy voter with the longest log.
func (g *Manager) chooseTarget(ctx context.Context, candidates member.List) (target member.Member, err error) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(m member.Member) bool { return !m.Voter || m.Name() == g.name })
	err = unfit("no other server has a vote, so none can lead")
	var longest uint64
	for i, p := range g.node.ProbeAll(ctx, candidates) {
		if fault := g.health.Fault(candidates[i], &p); fault != nil {
			err = unfit("%s cannot lead, because it is not healthy: %v", candidates[i].Name(), fault)
		} else if p.LastIndex > longest {
			target, longest = candidates[i], p.LastIndex
		}
	}
	if target.ID == "" {
		return target, err
	}
	return target, nil
}
