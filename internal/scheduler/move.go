package scheduler

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// maxHandoverRetries bounds the further hosts that a move or a rebalancing tries. A drain never gives up.
const maxHandoverRetries = 3

// motive is why a replica is to make a planned move. One that is rebalanced moves only for the better.
type motive struct {
	note
	to      bitset // the hosts that it may go to, or nil for any
	retries int
	// most, if set, bounds the replicas that go, and capped says that this kept a party back.
	most   int
	capped bool
}

// hindrance is why a replica stays. The zero hindrance means that it moved.
type hindrance struct {
	code api.BlockerCode
	by   *state.Placement // the replica tied to it that cannot go along, if that is known
	why  string           // what holds that one back
}

// Move shifts a replica to a host, or with no name, to the best other. It returns what blocks that, if anything.
func (s *Scheduler) Move(p *state.Placement, to string) *api.Blocker {
	m := &motive{note: note{message: "it was asked to move"}, retries: maxHandoverRetries}
	if to != "" {
		s.forgive(p.Workload, to)
		m.retries = 0
		m.to.set(s.fleet.slots[to], true)
	}
	if h := s.relocate(p, m); h.code != "" {
		return new(s.blocker(p, h, to))
	}
	return nil
}

// relocate moves a replica to a destination that it has chosen, with the replicas that are tied to it,
// or else leaves it where it is. A drain may then have begun to hand over one of its dependents.
func (s *Scheduler) relocate(p *state.Placement, m *motive) hindrance {
	w := s.st.Workload(p.Workload)
	switch _, starting := s.pair(w.Name); {
	case w.Spec.PerHost:
		return hindrance{code: api.BlockerPerHost}
	case w.Spec.MoveAfter == spec.Never && m.cause != state.Requested:
		return hindrance{code: api.BlockerPinned}
	case starting != nil && !p.Unreachable:
		return hindrance{code: api.BlockerHandover}
	}
	moved, dependents := s.moveAlone(w, p, m)
	switch {
	case moved:
		return hindrance{}
	case len(dependents) == 0 && !hasHardNearRule(w):
		return hindrance{code: api.BlockerNoFit}
	}
	if first := s.handOverFirst(dependents, m); first != nil {
		return hindrance{api.BlockerTied, first, "is to be handed over first"}
	}
	// Its neighbours are disturbed only if taking its dependents is not enough.
	h := s.moveTied(p, m, false)
	if h.code != "" {
		if wider := s.moveTied(p, m, true); wider.code == "" || h.by == nil {
			h = wider
		}
	}
	if h.code != "" && m.cause == state.Drained {
		s.markImmovable(p)
	}
	return h
}

// handOverFirst returns a dependent that a drain can hand over, and so should not take along without.
func (s *Scheduler) handOverFirst(dependents []tie, m *motive) *state.Placement {
	var last *state.Workload
	for _, t := range dependents {
		w := s.st.Workload(t.Workload)
		if m.cause != state.Drained || w == last || w.Spec.Handover == 0 || !s.mayBeTakenAlong(t.Placement) || !s.isDraining(t.Host) {
			continue
		}
		if last = w; s.st.Progress(w.Name).Starting != 0 {
			return t.Placement
		}
		if moved, _ := s.moveAlone(w, t.Placement, &motive{note: *drainedNote(t.Host)}); moved {
			return t.Placement
		}
	}
	return nil
}

// moveAlone reports whether it moved the replica, and if not, returns the placements that need it.
func (s *Scheduler) moveAlone(w *state.Workload, p *state.Placement, m *motive) (moved bool, dependents []tie) {
	point, from := s.savepoint(), s.fleet.slots[p.Host]
	s.remove(p, &m.note)
	ties := s.dependentsOf(p)
	sc := s.checker(w).scorer()
	hosts := sc.destinations(p, m)
	for i, t := range ties {
		if i == 0 || t.by != ties[i-1].by {
			hosts.intersect(s.fleet.domainOf(t.by, from))
		}
	}
	to, found := sc.bestAmong(hosts)
	if !found || m.cause == state.Rebalanced && !sc.improves(from, to) {
		s.rollbackTo(point)
		return false, ties
	}
	if s.onChoice != nil && len(ties) == 0 && m.to == nil && m.cause != state.Rebalanced && !sc.unanchored {
		s.onChoice(w, s.fleet.hosts[to].Name, p.Host)
	}
	if s.rev.disturbance.arrive(w); w.Spec.Handover > 0 && !p.Unreachable && !sc.splits(from, to) {
		s.startHandover(w, p, to, m)
	} else {
		s.succeed(p, to, w)
		s.noteDeparture(w, s.fleet.hosts[from])
	}
	return true, nil
}

// destinations returns the hosts that a motive lets a lifted placement go to.
func (sc *scorer) destinations(p *state.Placement, m *motive) bitset {
	hosts, from := sc.candidates(), sc.s.fleet.slots[p.Host]
	if hosts.set(from, false); m.to != nil {
		hosts.intersect(m.to)
	}
	if m.cause == state.Rebalanced {
		sc.spareOthers(hosts, from)
	}
	sc.s.rev.work += sc.s.passCost()
	return hosts
}

// splits reports whether copies on two hosts would break a rule that keeps the workload together.
func (c *checker) splits(a, b slot) bool {
	for _, r := range c.relations {
		if r.kind == together && r.own.column.domainOf(a) != r.own.column.domainOf(b) {
			return true
		}
	}
	return false
}
