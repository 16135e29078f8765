package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/state"
)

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
