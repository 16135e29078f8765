package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// offer is the hosts that have gained room in this revision. They are shown to each waiting workload
// when its turn comes, and only for as long as some waiting workload's shape suits one of them.
type offer struct {
	hosts  []slot
	listed bitset
	cursor *state.Workload // the last workload that they were shown to
	// roomiest has the most that any of the hosts has free of each resource asked about so far.
	roomiest []spec.Resource
}

func (s *Scheduler) offerHosts(names map[string]bool) {
	// A displaced replica may return to a host that takes nothing new.
	for name, homeless := range s.rev.displaced {
		if slices.ContainsFunc(homeless, func(d displaced) bool { return names[d.placement.Host] }) {
			s.wake(s.st.Workload(name))
		}
	}
	o := &s.rev.schedule.offer
	for name := range names {
		if at, ok := s.fleet.slots[name]; ok && s.fleet.open.has(at) {
			if o.cursor, o.roomiest = nil, nil; !o.listed.has(at) {
				o.listed.set(at, true)
				o.hosts = append(o.hosts, at)
			}
		}
	}
}

// nextTaker wakes the first waiting workload, ahead of a bound, that could use an offered host.
// Beyond the budget it wakes them all, to be tried in later revisions.
func (s *Scheduler) nextTaker(bound *state.Workload) (woke bool) {
	o := &s.rev.schedule.offer
	if len(o.hosts) <= s.tuning.maxHostsSeen {
		o.roomiest = o.roomiest[:0] // for more hosts it is left to overstate, rather than be found anew each turn
	}
	if len(o.hosts) > 0 && s.suitsAnyShape() {
		for w := range s.st.WaitingAfter(o.cursor) {
			if !precedes(w, bound) {
				return woke
			}
			if o.cursor = w; !s.maySuit(w) {
				continue
			}
			if !s.withinBudget() {
				s.wake(w)
				woke = true // it may be one that this revision must try
			} else if s.mayEvacuate(w) || s.st.Progress(w.Name).Draining > 0 || s.fitsOffer(w) { // a replica that is to move may stand in its own way
				s.wake(w)
				return true
			}
		}
	}
	*o = offer{}
	return woke
}

func (s *Scheduler) suitsAnyShape() bool {
	// With many shapes, looking at them all before each turn would cost more than it saves.
	looks := 0
	for example := range s.st.WaitingShapes() {
		if looks++; looks > s.tuning.maxShapesSeen || s.maySuit(example) {
			return true
		}
	}
	return false
}

// maySuit is a glance at a workload's resources and hard host rules. It errs towards yes.
func (s *Scheduler) maySuit(w *state.Workload) bool {
	for _, need := range w.Spec.Resources {
		if s.mostFreeOnOffer(need.Name) < need.Millis {
			return false
		}
	}
	hosts := s.rev.schedule.offer.hosts
	return len(hosts) > s.tuning.maxHostsSeen || slices.ContainsFunc(hosts, func(at slot) bool {
		return !slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool {
			return r.Kind == spec.HostRule && r.Hard() && !r.Matches(s.fleet.hosts[at].Visible)
		})
	})
}

func (s *Scheduler) mostFreeOnOffer(resource string) (most int64) {
	o := &s.rev.schedule.offer
	for _, known := range o.roomiest {
		if known.Name == resource {
			return known.Millis
		}
	}
	free := s.fleet.freeColumn(resource)
	for _, at := range o.hosts {
		most = max(most, free[at])
	}
	o.roomiest = append(o.roomiest, spec.Resource{Name: resource, Millis: most})
	return most
}

func (s *Scheduler) fitsOffer(w *state.Workload) bool {
	hosts := s.rev.schedule.offer.hosts
	s.rev.spent += 1 + len(hosts)/hostsPerWorkUnit
	return slices.ContainsFunc(hosts, s.checker(w).fits)
}
