package scheduler

import (
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// drainRetry is how often a drain that near rules block is tried again. What could unblock it is too
// varied to watch for.
const drainRetry = 5 * time.Second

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
