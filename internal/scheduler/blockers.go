package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// maxBlockers bounds a host's list, since each costs a pass over the hosts.
const maxBlockers = 20

// Blockers says why the first few placements on a draining host are still there. It tries each move
// for real and takes it back, so it needs a state that it may change.
func (s *Scheduler) Blockers(host string) []api.Blocker {
	outer := s.rev
	s.rev = newRevision(s.st, 0)
	defer func() { s.rev = outer }()
	placements := slices.Collect(s.st.PlacementsOn(host))
	isPerHost := func(p *state.Placement) bool { return s.st.Workload(p.Workload).Spec.PerHost }
	slices.SortStableFunc(placements, func(a, b *state.Placement) int { return compareBool(isPerHost(a), isPerHost(b)) })
	blockers := []api.Blocker{}
	for _, p := range placements[:min(len(placements), maxBlockers)] {
		point := s.savepoint()
		h := s.drainOne(p)
		s.rollbackTo(point)
		blockers = append(blockers, s.blocker(p, h, ""))
	}
	return blockers
}

// blocker puts a hindrance into words. to is the host that was asked for, if one was.
func (s *Scheduler) blocker(p *state.Placement, h hindrance, to string) api.Blocker {
	w := s.st.Workload(p.Workload)
	b := api.Blocker{Placement: p.ID, Workload: p.Workload, Replica: p.Replica, Code: h.code}
	switch {
	case h.code == "":
		b.Code, b.Message = api.BlockerQueued, "is about to move"
	case h.code == api.BlockerPerHost:
		b.Message = "is a per-host replica, which never moves, and which a drain removes last"
	case h.code == api.BlockerPinned:
		b.Message = "is pinned by moveAfter: never, so only 'berth move' shifts it"
	case h.code == api.BlockerHandover:
		_, starting := s.pair(p.Workload)
		b.Message = fmt.Sprintf("waits for placement %d, which is starting on %s, to be reported ready", starting.ID, starting.Host)
	case h.by != nil:
		b.Code, b.Message = api.BlockerTied, fmt.Sprintf("is tied by a near rule to %s on %s, which %s", replicaName(h.by), h.by.Host, h.why)
	default:
		defer s.rollbackTo(s.savepoint())
		s.remove(p, nil)
		if b.Code, b.Message, b.Reasons = api.BlockerNoFit, "fits on no other host", s.reasonsAgainst(w, to); to != "" {
			b.Message = "does not fit on " + to
		}
	}
	b.Message = replicaName(p) + " " + b.Message
	return b
}

func (s *Scheduler) reasonsAgainst(w *state.Workload, host string) (reasons []api.Reason) {
	if host == "" {
		return s.Reasons(w)
	}
	c, at := s.checker(w), s.fleet.slots[host]
	for _, f := range c.check(at, newcomer) {
		reasons = append(reasons, api.Reason{Code: f.code, Hosts: 1, Message: c.describe(at, f)})
	}
	return reasons
}

func replicaName(p *state.Placement) string { return fmt.Sprintf("%s/%d", p.Workload, p.Replica) }
