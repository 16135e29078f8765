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

// moveTied moves a placement's whole party at once, with no handover, or else changes nothing.
func (s *Scheduler) moveTied(p *state.Placement, m *motive, withNeighbours bool) hindrance {
	all, h := s.gather(p, withNeighbours)
	if len(all) < 2 {
		return h
	}
	if h.by, h.why = all[1].Placement, noRoomAlong; m.most > 0 && len(all) > m.most {
		m.capped = true
		return h
	}
	var before balance
	if m.cause == state.Rebalanced {
		before = s.balanceOf(all.placements())
	}
	point, along := s.savepoint(), &note{cause: m.cause, message: "it is tied by a near rule to " + replicaName(p)}
	s.remove(p, &m.note)
	for _, t := range all[1:] {
		s.remove(t.Placement, along)
	}
	s.rev.work += len(all)
	hosts, refused, limit := s.partyDestinations(all, m), map[conflict]bool{}, s.rev.work+maxPartyWork
	for tries := 0; tries < maxPartyTries && s.rev.work < limit; tries++ {
		to, found := s.partyScorer(all, 0).bestAmong(hosts)
		if !found {
			break
		}
		lifted := s.savepoint()
		placed, failed := s.placeParty(all, to, m)
		if failed == nil && (m.cause != state.Rebalanced || s.balanceOf(placed).betters(before)) {
			s.noteMoves(all, placed)
			return hindrance{}
		}
		s.rollbackTo(lifted)
		if hosts.set(to, false); failed != nil {
			h.by = failed.Placement
			// A second failure in a domain is taken to speak for all its hosts.
			in := conflict{tallyID{by: failed.by}, s.fleet.domainColumn(failed.by).domainOf(to)}
			if failed.with == 0 && refused[in] {
				hosts.subtract(s.fleet.domainOf(failed.by, to))
			}
			refused[in] = true
		}
	}
	s.rollbackTo(point)
	return h
}

func (all party) placements() (placements []*state.Placement) {
	for _, t := range all {
		placements = append(placements, t.Placement)
	}
	return placements
}

// partyScorer scores hosts for a member, leaving out the near rules that the party itself can meet.
func (s *Scheduler) partyScorer(all party, member int) *scorer {
	c := *s.checker(s.st.Workload(all[member].Workload))
	c.relations = slices.DeleteFunc(slices.Clone(c.relations), func(r relation) bool { return r.kind == near && s.partyMeets(all, r.rule) })
	s.rev.work += s.passCost()
	return c.scorer()
}

// partyDestinations returns the hosts to try for the first member: those in domains where each
// workload that is tied to it could have a replica.
func (s *Scheduler) partyDestinations(all party, m *motive) bitset {
	hosts := s.partyScorer(all, 0).destinations(all[0].Placement, m)
	for i, t := range all {
		if i == 0 || t.with != 0 || i > 1 && all[i-1].Workload == t.Workload {
			continue
		}
		sc, byLabel := s.partyScorer(all, i), s.fleet.domainColumn(t.by)
		var domains bitset
		domains.set(byLabel.domainOf(s.fleet.slots[t.Host]), true)
		for at := range sc.candidates().all() {
			if d := byLabel.domainOf(at); !domains.has(d) && sc.fits(at) {
				domains.set(d, true)
			}
		}
		for at := range hosts.all() {
			hosts.set(at, domains.has(byLabel.domainOf(at)))
		}
	}
	return hosts
}

// placeParty places the first member on a host, and each other in the domain of the one it is tied to.
// A member that is there already keeps its placement.
func (s *Scheduler) placeParty(all party, first slot, m *motive) (placed []*state.Placement, failed *tie) {
	placed = append(placed, s.succeed(all[0].Placement, first, s.st.Workload(all[0].Workload)))
	for i := 1; i < len(all); i++ {
		t, sc := &all[i], s.partyScorer(all, i)
		from, hosts := s.fleet.slots[t.Host], s.fleet.domainOf(t.by, s.fleet.slots[placed[t.with].Host])
		if hosts.has(from) && len(sc.check(from, returning(t.Placement))) == 0 {
			s.add(t.Placement, 0, nil)
			placed = append(placed, t.Placement)
			continue
		}
		to, found := sc.bestAmong(sc.destinations(t.Placement, &motive{note: m.note, to: hosts}))
		if !found {
			return nil, t
		}
		placed = append(placed, s.succeed(t.Placement, to, sc.w))
	}
	for i, p := range placed {
		if len(s.checker(s.st.Workload(p.Workload)).check(s.fleet.slots[p.Host], resident(p))) > 0 {
			return nil, &all[max(i, 1)]
		}
	}
	return placed, nil
}

func (s *Scheduler) noteMoves(all party, placed []*state.Placement) {
	for i, t := range all {
		if w := s.st.Workload(t.Workload); placed[i] != t.Placement {
			s.noteDeparture(w, s.st.Host(t.Host))
			s.rev.disturbance.arrive(w)
		}
	}
}
