package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// ErrNotAppended marks an entry that surely took no effect. After any other error it may have.
var ErrNotAppended = errors.New("the entry was not appended")

const handOverTimeout = 2 * heartbeatTimeout

// Term returns the current term. Like Barrier and Append, it is for the leader's use.
func (c *Cluster) Term() uint64 { return c.raft.Load().CurrentTerm() }

// Barrier waits until the FSM has applied everything in the log.
func (c *Cluster) Barrier(ctx context.Context) error {
	return await(ctx, c.raft.Load().Barrier(rpcTimeout))
}

// Append waits until an entry is committed and this server's FSM has applied it.
func (c *Cluster) Append(ctx context.Context, entry []byte) error {
	future := c.raft.Load().Apply(entry, rpcTimeout)
	err := await(ctx, future)
	if err == nil {
		if refusal, refused := future.Response().(error); refused {
			return refusal
		}
	}
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrEnqueueTimeout) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return fmt.Errorf("%w: %w", ErrNotAppended, err)
	}
	return err
}

// await waits apart from its caller, because a future may never resolve once Raft has shut down
// (hashicorp/raft#498).
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// StepDown hands leadership, if this server has it, to the live voter with the longest log. It is
// for a server about to exit: an interrupted transfer can leave a later term refusing writes
// (hashicorp/raft#696).
func (c *Cluster) StepDown(ctx context.Context) error {
	r, members := c.raft.Load(), c.members()
	if r == nil || r.State() != raft.Leader || len(members) == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	var heir Member
	var longest uint64
	for i, p := range c.probeAll(ctx, members, handOverTimeout/4) {
		if m := members[i]; m.Voter && m.Name() != c.config.Name && c.fault(m, &p) == nil && p.LastIndex > longest {
			heir, longest = m, p.LastIndex
		}
	}
	if heir.ID == "" {
		return errors.New("no other server answers")
	}
	c.config.Logger.Info("handing leadership over", "to", heir.Name())
	if err := await(ctx, r.LeadershipTransferToServer(heir.ID, raft.ServerAddress(heir.Address))); err != nil {
		return err
	}
	// Stay until the heir has won: it may need this server's vote.
	for {
		leader, isSelf, tenure := c.Leader()
		if leader.ID != "" && !isSelf {
			return nil
		}
		select {
		case <-tenure.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
