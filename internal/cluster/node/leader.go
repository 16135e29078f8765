package node

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
)

// electionTime is more than an election takes, even when only Raft's own timers start it.
const electionTime = 3 * HeartbeatTimeout

// knownLeader is the member that this server takes to be the leader. Its ID is empty if there is none.
type knownLeader struct {
	member member.Member
	// electionEnds is when the lack of a leader can no longer be put down to an election. It is zero from then on.
	electionEnds time.Time
	current      context.Context //nolint:containedctx // It ends when another leader, or none, is known.
	end          context.CancelFunc
}

// Leader returns the leader, whose ID is empty if there is none, and a context that ends when that changes.
func (n *Node) Leader() (leader member.Member, isSelf bool, current context.Context) {
	known := n.leader.Load()
	return known.member, known.member.ID == n.Identity().Member, known.current
}

// Leaderless reports whether this server has known no leader for longer than an election takes.
func (n *Node) Leaderless() bool {
	known := n.leader.Load()
	return known.member.ID == "" && known.electionEnds.IsZero()
}

func (n *Node) setLeader(leader member.Member, electionEnds time.Time) {
	current, end := context.WithCancel(context.Background())
	if old := n.leader.Swap(&knownLeader{leader, electionEnds, current, end}); old != nil {
		old.end()
	}
}

// TrackLeader keeps Leader up to date until ctx ends. Raft can drop observations, so each is only a
// cue to look again.
func (n *Node) TrackLeader(ctx context.Context) {
	r := n.Raft()
	cues := make(chan raft.Observation, 1)
	observer := raft.NewObserver(cues, false, func(o *raft.Observation) bool {
		_, isLeaderChange := o.Data.(raft.LeaderObservation)
		return isLeaderChange
	})
	r.RegisterObserver(observer)
	defer r.DeregisterObserver(observer)
	defer n.setLeader(member.Member{}, time.Time{})
	// A server that is catching up may hear from the leader before it learns the leader's address.
	recheck := time.NewTicker(HeartbeatTimeout / 5)
	defer recheck.Stop()
	for {
		_, id := r.LeaderWithID()
		leader, _ := n.Members().Get(id)
		switch known := n.leader.Load(); {
		case leader != known.member && leader.ID != "":
			n.setLeader(leader, time.Time{})
			n.config.Logger.Info("the cluster has a leader", "leader", leader.Name(), "term", r.CurrentTerm())
		case leader != known.member:
			n.setLeader(leader, time.Now().Add(electionTime))
		case !known.electionEnds.IsZero() && time.Now().After(known.electionEnds):
			n.setLeader(leader, time.Time{})
		}
		select {
		case <-ctx.Done():
			return
		case <-cues:
		case <-recheck.C:
		}
	}
}

// LeadEachTerm runs lead for each term that this server leads, until ctx ends. Every signal ends the last
// term's work, because LeaderCh keeps only its latest value and so may say true twice running.
func (n *Node) LeadEachTerm(ctx context.Context, lead func(context.Context)) {
	endTerm := func() {}
	defer func() { endTerm() }()
	for {
		select {
		case <-ctx.Done():
			return
		case leading := <-n.Raft().LeaderCh():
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
