package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

const (
	// drainRetry is how often a drain that near rules block is tried again. What could unblock it is too
	// varied to watch for.
	drainRetry = 5 * time.Second
	// maxBlockers bounds a host's list, since each costs a pass over the hosts.
	maxBlockers = 20
)

func (s *Scheduler) isDraining(host string) bool {
	return s.st.Host(host).Availability == state.Draining
}

func drainedNote(host string) *note {
	return &note{cause: state.Drained, message: host + " is draining"}
}

// drain moves as many of a workload's replicas off draining hosts as can go. Beyond the budget it leaves
// the rest to a later revision, which goes on from the same place.
func (s *Scheduler) drain(w *state.Workload) {
	after, begun := s.rev.resumeDrains[w.Name]
	if !begun {
		after = s.resumeDrains[w.Name]
	}
	if s.st.Progress(w.Name).Draining == 0 {
		if after != 0 {
			s.resumeDrain(w.Name, 0)
		}
		return
	}
	// With no ties, which replica goes matters only by the domains that it leaves.
	groups, stuck := newGrouper(s.checker(w).boundColumns()), map[int]bool{}
	resumed, before := after != 0, s.rev.work
	if last := s.st.Placement(after); last != nil && last.Handover == nil && s.isDraining(last.Host) {
		s.markImmovable(last) // or each revision would spend its budget on the same party
	}
	if s.isRequired(w.Name) {
		defer func() { s.rev.spent += s.rev.work - before }()
	}
	for _, p := range slices.Collect(s.st.PlacementsOf(w.Name)) {
		if p.ID <= after || s.st.Placement(p.ID) != p || !s.isDraining(p.Host) || stuck[groups.of(s.fleet.slots[p.Host])] {
			continue
		}
		if s.rev.spent+s.rev.work-before >= s.tuning.workBudget {
			s.resumeDrain(w.Name, after)
			s.rev.schedule.optional.Set(w)
			return
		}
		switch after = p.ID; s.drainOne(p).code {
		case api.BlockerNoFit:
			stuck[groups.of(s.fleet.slots[p.Host])] = len(s.st.NearRulesPicking(w)) == 0
		case api.BlockerTied:
			s.wakeAt(w.Name, s.rev.now+drainRetry.Milliseconds())
		default:
		}
	}
	if resumed { // room may have appeared for those that were tried before
		s.resumeDrain(w.Name, 0)
		s.wakeAt(w.Name, s.rev.now+drainRetry.Milliseconds())
	}
}

func (s *Scheduler) resumeDrain(workload string, after uint64) {
	if s.rev.resumeDrains == nil {
		s.rev.resumeDrains = map[string]uint64{}
	}
	s.rev.resumeDrains[workload] = after
}

// drainOne moves a replica off a draining host, or removes a per-host one that is among the last there.
func (s *Scheduler) drainOne(p *state.Placement) hindrance {
	why := drainedNote(p.Host)
	if !s.st.Workload(p.Workload).Spec.PerHost || !s.hasOnlyPerHost(p.Host) {
		return s.relocate(p, &motive{note: *why})
	}
	point := s.savepoint()
	s.remove(p, why)
	if ties := s.dependentsOf(p); len(ties) > 0 {
		s.rollbackTo(point)
		return hindrance{api.BlockerTied, ties[0].Placement, "has no other neighbour"}
	}
	s.rev.work++
	s.noteDeparture(s.st.Workload(p.Workload), s.st.Host(p.Host))
	return hindrance{}
}

func (s *Scheduler) hasOnlyPerHost(host string) bool {
	for p := range s.st.PlacementsOn(host) {
		if !s.st.Workload(p.Workload).Spec.PerHost {
			return false
		}
	}
	return true
}

// wakeLastResidents ends the drain of a host that has only per-host replicas left.
func (s *Scheduler) wakeLastResidents(host string) {
	if h := s.st.Host(host); h != nil && h.Availability == state.Draining && s.hasOnlyPerHost(host) {
		for p := range s.st.PlacementsOn(host) {
			s.wake(s.st.Workload(p.Workload))
		}
	}
}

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
