// Package membership is the leader's side of changing who is in the cluster, and who leads it.
package membership

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/health"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/removed"
	"github.com/berth/berth/internal/cluster/transport"
	"github.com/berth/berth/internal/problem"
)

// Manager makes the changes, while this server leads.
type Manager struct {
	name      string // this server's
	node      *node.Node
	health    *health.Monitor
	removed   *removed.Guard
	format    func() int // the cluster's committed format
	logger    hclog.Logger
	transport atomic.Pointer[transport.Transport]
	// changing is held for each change. It is a lock that can be waited for with a context.
	changing *semaphore.Weighted

	mu         sync.Mutex
	lastMember map[string]time.Time // when each name was last seen among the members
}

// New returns the Manager of a node.
func New(n *node.Node, monitor *health.Monitor, guard *removed.Guard, format func() int, logger hclog.Logger) *Manager {
	return &Manager{name: n.Book().Name, node: n, health: monitor, removed: guard, format: format, logger: logger, changing: semaphore.NewWeighted(1), lastMember: map[string]time.Time{}}
}

// Attach gives the Manager Raft's transport. It must be called before Raft starts.
func (g *Manager) Attach(t *transport.Transport) { g.transport.Store(t) }

// change runs one change of membership or leadership at a time. The barrier proves that this server
// leads, and that the members it hands to decide are committed.
//
// An error is an *api.Problem if the change was refused, and wraps node.ErrNotAppended if this server is
// not the leader. Every change is safe to repeat.
func (g *Manager) change(ctx context.Context, decide func(r *raft.Raft, members member.List) error) error {
	r := g.node.Raft()
	if r == nil || r.State() != raft.Leader {
		return node.ErrNotAppended
	}
	if err := g.changing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", node.ErrNotAppended, err)
	}
	defer g.changing.Release(1)
	if err := g.node.Barrier(ctx); err != nil {
		return fmt.Errorf("%w: %w", node.ErrNotAppended, err)
	}
	return decide(r, g.node.Members())
}

// HoldMembers runs work on the leader, with every earlier entry applied and the members fixed until it
// returns. Its own errors wrap node.ErrNotAppended, and mean that work did not run.
func (g *Manager) HoldMembers(ctx context.Context, work func() error) error {
	return g.change(ctx, func(*raft.Raft, member.List) error { return work() })
}

func unfit(format string, args ...any) error { return problem.New(api.CodePeerUnfit, format, args...) }

func noSuchPeer(name string, members member.List) error {
	return problem.New(api.CodeNotFound, "there is no server %s; the cluster has %s", name, members.Names())
}
