package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/peer"
)

// ErrNotAppended marks an entry that surely took no effect. After any other error it may have.
var ErrNotAppended = errors.New("the entry was not appended")

// Barrier waits until the FSM has applied everything in the log.
func (n *Node) Barrier(ctx context.Context) error {
	if err := n.appending.Acquire(ctx, 1); err != nil {
		return err
	}
	defer n.appending.Release(1)
	return Await(ctx, n.Raft().Barrier(peer.CallTimeout))
}

// Append waits until an entry is committed and this server's FSM has applied it.
func (n *Node) Append(ctx context.Context, entry []byte) error {
	if err := n.appending.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrNotAppended, err)
	}
	defer n.appending.Release(1)
	future := n.Raft().Apply(entry, peer.CallTimeout)
	err := Await(ctx, future)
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

// HoldAppends waits for the append in flight, and keeps the next from starting until release is called.
func (n *Node) HoldAppends(ctx context.Context) (release func(), err error) {
	if err := n.appending.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { n.appending.Release(1) }, nil
}
