package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
)

// displaced is a replica that lost its host in this revision and has not found another yet.
type displaced struct {
	placement *state.Placement
	why       *note // shared with the journal
	mayReturn bool  // it keeps its id if its host turns out to be legal after all
}

// vacancy is a place that a workload left, with the labels both had at the time.
type vacancy struct {
	workload *state.Workload
	host     *state.Host
}

// safeGrowth keeps a host's usage from overflowing, given that it starts below 2^62.
const safeGrowth = 1 << 61

func (s *Scheduler) displace(p *state.Placement, why note, mayReturn bool) {
	why.evicted = !p.Starting()
	s.release(p, &why)
	if s.shake(p, &why); !p.Starting() {
		s.rev.displaced[p.Workload] = append(s.rev.displaced[p.Workload], displaced{new(steady(p)), &why, mayReturn})
	}
	s.wake(s.st.Workload(p.Workload))
}

type contender struct {
	*state.Placement
	priority int
	doomed   bool // it lacks a neighbour, so no other should yield to it
}

// repair displaces the placements that break a hard rule, other than for want of a neighbour.
// It lifts every party to a conflict and puts them back strongest first, so that the lower priority
// yields, then the higher id, and no more yield than must.
func (s *Scheduler) repair() {
	s.reviewHandovers() // so that nothing yields to a successor that is to go anyway
	contenders := s.findContenders()
	slices.SortFunc(contenders, func(a, b contender) int {
		return cmp.Or(compareBool(a.doomed, b.doomed), cmp.Compare(b.priority, a.priority), cmp.Compare(a.ID, b.ID))
	})
	for _, p := range contenders {
		s.remove(p.Placement, nil)
	}
	for _, p := range contenders {
		c, at := s.checker(s.st.Workload(p.Workload)), s.fleet.slots[p.Host]
		failures := slices.DeleteFunc(c.check(at, returning(p.Placement)), c.lacksNeighbour)
		var why note
		if len(failures) > 0 {
			why = c.brokenRule(at, failures[0])
		}
		if s.add(p.Placement, 0, nil); len(failures) > 0 {
			s.displace(p.Placement, why, true)
		}
	}
	s.reviewHandovers()
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// findContenders checks the suspects, and in turn whoever they conflict with.
func (s *Scheduler) findContenders() (contenders []contender) {
	if len(s.rev.suspects) == 0 {
		return nil
	}
	checked, widened := map[uint64]bool{}, map[conflict]bool{}
	for len(s.rev.suspects) > 0 {
		for _, p := range s.takeByWorkload(&s.rev.suspects) {
			if checked[p.ID] {
				continue
			}
			checked[p.ID] = true
			c, at := s.checker(s.st.Workload(p.Workload)), s.fleet.slots[p.Host]
			failures := c.check(at, resident(p))
			if s.rev.growth >= safeGrowth { // the sums cannot be trusted until they are built up again
				failures = append(failures, failure{code: api.ObstacleResources})
			}
			doomed := slices.ContainsFunc(failures, c.lacksNeighbour)
			if doomed {
				s.rev.doubted = append(s.rev.doubted, p.ID)
			}
			if failures = slices.DeleteFunc(failures, c.lacksNeighbour); len(failures) > 0 {
				contenders = append(contenders, contender{p, c.w.Spec.Priority, doomed})
			}
			for _, f := range failures {
				if over, parties := c.parties(at, f); parties != nil && !widened[over] {
					widened[over] = true
					for other := range parties {
						s.rev.suspects = append(s.rev.suspects, other.ID)
					}
				}
			}
		}
	}
	return contenders
}

// conflict names what some placements contend for.
type conflict struct {
	among tallyID
	in    domain
}

// parties yields the placements that a failure may be a conflict with. It is nil for a failure that
// lies with the host alone.
func (c *checker) parties(at slot, f failure) (conflict, iter.Seq[*state.Placement]) {
	switch f.code {
	case api.ObstaclePort, api.ObstacleResources:
		return conflict{in: at}, c.s.st.PlacementsOn(c.s.fleet.hosts[at].Name)
	case api.ObstacleMaxPer, api.ObstacleNear:
		return conflict{among: c.onHost.id}, c.s.st.PlacementsOf(c.w.Name)
	case api.ObstacleApart:
		others := c.relations[f.index].others
		d := others.column.domainOf(at)
		return conflict{others.id, d}, c.s.residents(others, d)
	default:
		return conflict{}, nil
	}
}

// takeByWorkload empties a list of ids. It returns those still placed, once each, grouped so that
// each workload's checker is built once.
func (s *Scheduler) takeByWorkload(ids *[]uint64) []*state.Placement {
	var placements []*state.Placement
	for _, id := range *ids {
		if p := s.st.Placement(id); p != nil {
			placements = append(placements, p)
		}
	}
	*ids = nil
	slices.SortFunc(placements, func(a, b *state.Placement) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(placements)
}

// evictOrphans displaces the placements that lack a neighbour, and those that this leaves without
// one. It reports whether there were any.
func (s *Scheduler) evictOrphans() (evicted bool) {
	for {
		s.reviewHandovers()
		s.doubtDependents()
		if len(s.rev.doubted) == 0 {
			return evicted
		}
		for _, p := range s.takeByWorkload(&s.rev.doubted) {
			c, at := s.checker(s.st.Workload(p.Workload)), s.fleet.slots[p.Host]
			if failures := c.check(at, resident(p)); len(failures) > 0 {
				s.displace(p, c.brokenRule(at, failures[0]), true)
				evicted = true
			}
		}
	}
}

// doubtDependents finds the placements whose last neighbour may have been one that left.
func (s *Scheduler) doubtDependents() {
	vacancies := s.rev.vacancies
	s.rev.vacancies = nil
	var last *state.Workload
	var rules []state.HeldRule
	seen := map[conflict]bool{}
	for _, v := range vacancies {
		if v.workload != last {
			last, rules = v.workload, s.st.NearRulesPicking(v.workload)
			if len(rules) > 0 {
				s.trimCaches()
			}
		}
		for _, rule := range rules {
			value, labelled := v.host.Domain(rule.By)
			d := s.fleet.domainNamed(rule.By, value)
			if !labelled || d == noDomain || s.selectedTally(rule.Rule).in(d) > 0 {
				continue
			}
			holders := s.holderTally(rule)
			if over := (conflict{holders.id, d}); holders.in(d) > 0 && !seen[over] {
				seen[over] = true
				for p := range s.residents(holders, d) {
					s.rev.doubted = append(s.rev.doubted, p.ID)
				}
			}
		}
	}
}
