package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// ErrNotAppended marks an entry that surely took no effect. After any other error it may have.
var ErrNotAppended = errors.New("the entry was not appended")

// Term returns the current term. Like Barrier and Append, it is for the leader's use.
func (c *Cluster) Term() uint64 { return c.raft.Load().CurrentTerm() }

// Barrier waits until the FSM has applied everything in the log.
func (c *Cluster) Barrier(ctx context.Context) error {
	if err := c.appending.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.appending.Release(1)
	return await(ctx, c.raft.Load().Barrier(rpcTimeout))
}

// Append waits until an entry is committed and this server's FSM has applied it.
func (c *Cluster) Append(ctx context.Context, entry []byte) error {
	if err := c.appending.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrNotAppended, err)
	}
	defer c.appending.Release(1)
	future := c.raft.Load().Apply(entry, rpcTimeout)
	err := await(ctx, future)
	if err == nil {
		if refusal, refused := future.Response().(error); refused {
			return refusal
		}
	}
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrEnqueueTimeout) {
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

// KnowsWhatIsCommitted reports whether a leader has told this server how much of its log to apply.
// Until then its state is only its last snapshot.
func (c *Cluster) KnowsWhatIsCommitted() bool {
	r := c.raft.Load()
	return r != nil && r.CommitIndex() > 0
}
