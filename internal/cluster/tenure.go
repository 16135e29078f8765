package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// tenure is the time for which this server takes one member, or none, to be the leader.
type tenure struct {
	leader Member
	ctx    context.Context //nolint:containedctx // The tenure is a lifetime.
	end    context.CancelFunc
}

// Leader returns the leader, whose ID is empty if there is none, and a context that ends when that
// changes.
func (c *Cluster) Leader() (leader Member, isSelf bool, tenure context.Context) {
	t := c.tenure.Load()
	return t.leader, t.leader.ID == c.identity.Load().Member, t.ctx
}

func (c *Cluster) setLeader(leader Member) {
	ctx, end := context.WithCancel(context.Background())
	if old := c.tenure.Swap(&tenure{leader, ctx, end}); old != nil {
		old.end()
	}
}

// followLeader keeps the tenure up to date. Observations can be dropped, so each is only a cue to
// look again.
func (c *Cluster) followLeader(ctx context.Context, r *raft.Raft) {
	cues := make(chan raft.Observation, 1)
	observer := raft.NewObserver(cues, false, func(o *raft.Observation) bool {
		_, isLeaderChange := o.Data.(raft.LeaderObservation)
		return isLeaderChange
	})
	r.RegisterObserver(observer)
	defer r.DeregisterObserver(observer)
	defer c.setLeader(Member{})
	// A server that is catching up may hear from the leader before it learns the leader's address.
	recheck := time.NewTicker(heartbeatTimeout / 5)
	defer recheck.Stop()
	for {
		_, id := r.LeaderWithID()
		if leader, _ := c.member(id); leader != c.tenure.Load().leader {
			c.setLeader(leader)
			if leader.ID != "" {
				c.config.Logger.Info("the cluster has a leader", "leader", leader.Name(), "term", r.CurrentTerm())
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-cues:
		case <-recheck.C:
		}
	}
}

// leadEachTerm ends the last term's work on every signal, because LeaderCh keeps only its latest
// value and so may say true twice running.
func leadEachTerm(ctx context.Context, r *raft.Raft, lead func(context.Context)) {
	endTerm := func() {}
	defer func() { endTerm() }()
	for {
		select {
		case <-ctx.Done():
			return
		case leading := <-r.LeaderCh():
			endTerm()
			if leading {
				endTerm = start(ctx, lead)
			}
		}
	}
}

// start runs work in a goroutine, and returns a function that cancels it and waits.
func start(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
