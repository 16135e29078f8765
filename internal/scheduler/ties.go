package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// The bounds on moving replicas that hard near rules tie together.
const (
	maxParty      = 1000
	maxPartyTries = 64
	maxPartyWork  = 5000
)

// tie is a placement that must end up in another's domain.
type tie struct {
	*state.Placement
	by   string
	with int // the other's index in the party
}

// party is the replicas that move as one. The first is the one that was asked to.
type party []tie

func hasHardNearRule(w *state.Workload) bool {
	return slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return r.Kind == spec.NearRule && r.Hard() })
}

// dependentsOf returns the placements that a lifted one leaves with no lasting neighbour. Per-host
// replicas on a draining host do not count, since they are to go anyway.
func (s *Scheduler) dependentsOf(p *state.Placement) (ties []tie) {
	for _, rule := range s.st.NearRulesPicking(s.st.Workload(p.Workload)) {
		holders := s.holderTally(rule)
		d := holders.column.domainOf(s.fleet.slots[p.Host])
		if d == noDomain || holders.in(d) == 0 || s.selectedTally(rule.Rule).lasting(d) > 0 {
			continue
		}
		s.rev.work += s.searchCost(holders, d)
		for q := range s.residents(holders, d) {
			if w := s.st.Workload(q.Workload); w.NeedsNeighbour(rule.Rule) && (!w.Spec.PerHost || !s.isDraining(q.Host)) {
				ties = append(ties, tie{Placement: q, by: rule.By})
			}
		}
	}
	return ties
}

// searchCost is the work of looking at every placement in a domain.
func (s *Scheduler) searchCost(t *tally, d domain) int {
	return 1 + len(t.column.membersOf(d))*s.st.PlacementCount()/s.st.HostCount()/placementsPerWorkUnit
}

func (s *Scheduler) movableResident(t *tally, d domain) *state.Placement {
	if t.in(d) > 0 {
		s.rev.work += s.searchCost(t, d)
		for p := range s.residents(t, d) {
			if s.mayBeTakenAlong(p) {
				return p
			}
		}
	}
	return nil
}

func (s *Scheduler) mayBeTakenAlong(p *state.Placement) bool { return s.whyNotAlong(p) == "" }

func (s *Scheduler) whyNotAlong(p *state.Placement) string {
	switch w := s.st.Workload(p.Workload); {
	case w.Spec.PerHost:
		return "is per-host"
	case w.Spec.MoveAfter == spec.Never:
		return "is pinned"
	case p.Handover != nil:
		return "is in a handover"
	case p.Unreachable:
		return "is unreachable"
	}
	return ""
}

// tiedTo returns what must go along with a lifted placement: its dependents, the replicas that must be
// together with it and, if asked, a neighbour for each rule that nothing in the party meets.
func (s *Scheduler) tiedTo(p *state.Placement, all party, withNeighbours bool) []tie {
	ties, w := s.dependentsOf(p), s.st.Workload(p.Workload)
	for _, rule := range w.Spec.Rules {
		switch {
		case rule.Hard() && w.Together(rule):
			for q := range s.st.PlacementsOf(w.Name) {
				ties = append(ties, tie{Placement: q, by: rule.By})
			}
		case withNeighbours && w.NeedsNeighbour(rule) && !s.partyMeets(all, rule):
			neighbours := s.selectedTally(rule)
			if q := s.movableResident(neighbours, neighbours.column.domainOf(s.fleet.slots[p.Host])); q != nil {
				ties = append(ties, tie{Placement: q, by: rule.By})
			}
		}
	}
	return ties
}

func (s *Scheduler) partyMeets(all party, rule spec.Rule) bool {
	for i, t := range all {
		if (i == 0 || t.Workload != all[i-1].Workload) && rule.Matches(s.st.Workload(t.Workload).Visible) {
			return true
		}
	}
	return false
}

// markImmovable spares the rest of the revision trying again any party that a placement is in.
func (s *Scheduler) markImmovable(p *state.Placement) {
	include(&s.rev.immovable, p.ID)
	w := s.st.Workload(p.Workload)
	if s.rev.heldBack[w.Name] == nil && slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return r.Hard() && w.Together(r) }) {
		if s.rev.heldBack == nil {
			s.rev.heldBack = map[string]*state.Placement{}
		}
		s.rev.heldBack[w.Name] = p
	}
}

// gather finds a placement's party, or else what keeps one from moving.
func (s *Scheduler) gather(p *state.Placement, withNeighbours bool) (party, hindrance) {
	if by := s.rev.heldBack[p.Workload]; by != nil && by != p && s.st.Placement(by.ID) == by {
		return nil, hindrance{api.BlockerTied, by, noRoomAlong}
	}
	defer s.rollbackTo(s.savepoint())
	all := party{{Placement: p}}
	s.remove(p, nil)
	for i := 0; i < len(all); i++ {
		ties := s.tiedTo(all[i].Placement, all, withNeighbours)
		s.rev.work += 1 + len(ties)/placementsPerWorkUnit
		for _, t := range ties {
			switch {
			case s.st.Placement(t.ID) == nil: // it is tied twice
			case !s.mayBeTakenAlong(t.Placement):
				return nil, hindrance{api.BlockerTied, t.Placement, s.whyNotAlong(t.Placement)}
			case s.rev.immovable[t.ID]:
				return nil, hindrance{api.BlockerTied, t.Placement, noRoomAlong}
			case max(len(all), len(ties)) >= maxParty:
				return nil, hindrance{api.BlockerTied, t.Placement, fmt.Sprintf("is one of more than the %d that can move together", maxParty)}
			default:
				s.remove(t.Placement, nil)
				all = append(all, tie{t.Placement, t.by, i})
			}
		}
	}
	return all, hindrance{code: api.BlockerTied}
}

const noRoomAlong = "fits nowhere with it"
