package cluster

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
)

// Left to its timers, Raft takes about twice the heartbeat timeout to replace a leader. Here a
// follower that finds the leader gone, and hears a majority agree, stands for election at once.
// Terms, single votes and the log check still apply, so a false alarm costs only an election.
const (
	silenceLimit = heartbeatTimeout * 9 / 10
	watchEvery   = 15 * time.Millisecond
	askTimeout   = 40 * time.Millisecond
	// stagger keeps those who agree from splitting the vote. It must outlast three disk commits.
	stagger = 50 * time.Millisecond
	// A dying process may still accept a connection, only to reset it.
	redials = 4
)

func (c *Cluster) watchLeader(ctx context.Context, r *raft.Raft, t *transport) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		hungUp := false
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-c.stream.hangUps:
			hungUp = true
		}
		term := r.CurrentTerm()
		leader, isSelf, _ := c.Leader()
		if leader.ID == "" || isSelf || r.State() != raft.Follower {
			continue
		}
		gone := hungUp && c.isGone(ctx, leader)
		if !gone && !isSilent(r) {
			continue
		}
		rank, agreed := c.canvass(ctx, leader)
		if !agreed || rank > 0 && !pause(ctx, time.Duration(rank)*stagger) {
			continue
		}
		_, now := r.LeaderWithID()
		if (now == "" || now == leader.ID) && r.State() == raft.Follower && c.store.votedIn.Load() <= term && (gone || isSilent(r)) {
			c.config.Logger.Warn("the leader is gone; standing for election", "leader", leader.Name())
			t.standForElection()
		}
	}
}

func isSilent(r *raft.Raft) bool { return time.Since(r.LastContact()) > silenceLimit }

// isGone reports whether the leader's port refuses connections, or answers as no leader.
func (c *Cluster) isGone(ctx context.Context, leader Member) bool {
	for range redials {
		switch p := c.probe(ctx, leader, askTimeout/2); {
		case p.err == nil:
			return p.Member != leader.ID || p.Role != api.PeerLeader
		case errors.Is(p.err, syscall.ECONNREFUSED):
			return true
		case errors.Is(p.err, context.DeadlineExceeded):
			return false
		}
	}
	return false
}

// canvass asks the other voters whether they miss the leader too. It returns this server's place
// among those who do, and whether they are a majority.
func (c *Cluster) canvass(ctx context.Context, leader Member) (rank int, majority bool) {
	members, self := c.members(), c.identity.Load().Member
	agrees := make([]bool, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		if m.ID == self {
			agrees[i] = m.Voter
		} else if m.Voter && m.ID != leader.ID {
			target := suspectPath + "?" + url.Values{"leader": {string(leader.ID)}, "voter": {string(m.ID)}}.Encode()
			asking.Go(func() { _ = c.ask(ctx, m, target, askTimeout, &agrees[i]) }) // no answer is no
		}
	}
	asking.Wait()
	var agreeing []raft.ServerID
	for i, m := range members {
		if agrees[i] {
			agreeing = append(agreeing, m.ID)
		}
	}
	rank = slices.Index(agreeing, self)
	return rank, rank >= 0 && len(agreeing) >= majorityOf(members)
}

func (c *Cluster) serveSuspect(w http.ResponseWriter, request *http.Request) {
	query, r := request.URL.Query(), c.raft.Load()
	if r == nil || query.Get("voter") != string(c.identity.Load().Member) {
		answer(w, false)
		return
	}
	_, id := r.LeaderWithID()
	leader, _ := c.member(id)
	answer(w, id == "" || string(id) == query.Get("leader") && (isSilent(r) || c.isGone(request.Context(), leader)))
}
