package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
)

const (
	// handOverTimeout bounds the pause in writes when the heir fails to take over.
	handOverTimeout = 4 * heartbeatTimeout
	catchUpPoll     = 2 * time.Millisecond
)

// Transfer hands leadership over, and returns once another server has it.
func (c *Cluster) Transfer(ctx context.Context, transfer api.Transfer, dryRun bool) error {
	return c.change(ctx, func(r *raft.Raft, candidates []Member) error {
		heir, isMember := named(candidates, transfer.To)
		switch self := c.config.Name; {
		case transfer.To == self, transfer.To == "" && transfer.From != "" && transfer.From != self:
			return nil
		case transfer.To == "":
		case !isMember:
			return noSuchPeer(transfer.To, candidates)
		case !heir.Voter:
			return unfit("%s has no vote until it has caught up, so it cannot lead yet", transfer.To)
		default:
			candidates = []Member{heir}
		}
		if dryRun {
			_, err := c.chooseHeir(ctx, candidates)
			return err
		}
		if err := c.handOver(ctx, r, candidates); err != nil {
			return err
		}
		if leader, _, _ := c.Leader(); transfer.To != "" && leader.ID != heir.ID {
			return ErrNotAppended // a third server won, and is to be asked in turn
		}
		return nil
	})
}

// StepDown hands leadership over if this server has it and is not alone.
func (c *Cluster) StepDown(ctx context.Context) error {
	if r := c.raft.Load(); r == nil || r.State() != raft.Leader || majorityOf(c.members()) == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	return c.Transfer(ctx, api.Transfer{}, false)
}

// handOver holds back appends, lets the heir catch up, and tells it to stand for election. Raft's
// own LeadershipTransfer does the same, but if it is interrupted, a later term on this server can
// refuse every write (hashicorp/raft#696). This leaves nothing behind in Raft.
func (c *Cluster) handOver(ctx context.Context, r *raft.Raft, candidates []Member) error {
	heir, err := c.chooseHeir(ctx, candidates)
	if err != nil {
		return err
	}
	c.config.Logger.Info("handing leadership over", "to", heir.Name())
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	if err := c.appending.Acquire(ctx, 1); err != nil {
		return unfit("the leader is busy with a long write, and still leads; try again")
	}
	defer c.appending.Release(1)
	for c.probe(ctx, heir, probeTimeout).LastIndex < r.LastIndex() {
		if !pause(ctx, catchUpPoll) {
			return unfit("%s did not catch up within %s; try again, or name another server", heir.Name(), handOverTimeout)
		}
	}
	if r.State() != raft.Leader {
		return ErrNotAppended
	}
	// The election that follows is the answer that matters, and the call ends by its own timeout.
	go c.transport.Load().urgeToStand(heir)
	// Stay until the heir has won: it may need this server's vote.
	for {
		leader, isSelf, tenure := c.Leader()
		if leader.ID != "" && !isSelf {
			return nil
		}
		select {
		case <-tenure.Done():
		case <-ctx.Done():
			return unfit("%s did not take over within %s; see who leads now, and try again", heir.Name(), handOverTimeout)
		}
	}
}

// chooseHeir returns the healthy voter with the longest log.
func (c *Cluster) chooseHeir(ctx context.Context, candidates []Member) (heir Member, err error) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(m Member) bool { return !m.Voter || m.Name() == c.config.Name })
	err = unfit("no other server has a vote, so none can lead")
	var longest uint64
	for i, p := range c.probeAll(ctx, candidates) {
		if fault := c.fault(candidates[i], &p); fault != nil {
			err = unfit("%s cannot lead, because it is not healthy: %v", candidates[i].Name(), fault)
		} else if p.LastIndex > longest {
			heir, longest = candidates[i], p.LastIndex
		}
	}
	if heir.ID == "" {
		return heir, err
	}
	return heir, nil
}
