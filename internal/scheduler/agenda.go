package scheduler

import (
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// A unit of work is one placement, or a look at this many hosts or placements: about ten microseconds.
const (
	hostsPerWorkUnit      = 2500
	placementsPerWorkUnit = 20
)

// agenda is a set of workloads to try, in placing order. An item may be an old version.
type agenda = queue[*state.Workload]

func newAgenda() agenda {
	return newQueue(precedes)
}

// precedes takes nil to come last.
func precedes(a, b *state.Workload) bool {
	return a != nil && (b == nil || state.PlacingOrder(a, b) < 0)
}

// schedule is what a revision has yet to try.
type schedule struct {
	required agenda // put or displaced in this revision, so tried whatever the cost
	optional agenda // woken; those beyond the budget go on the backlog
	offer    offer
}

// disturbance is what has changed since the waiting workloads were last woken. The order in which
// its sets are read does not matter, since waking only adds to a sorted set.
type disturbance struct {
	freed             map[string]bool
	arrived, departed map[*state.Workload]bool
}

func include[K comparable](set *map[K]bool, key K) {
	if *set == nil {
		*set = map[K]bool{}
	}
	(*set)[key] = true
}

func (d *disturbance) free(host string)         { include(&d.freed, host) }
func (d *disturbance) arrive(w *state.Workload) { include(&d.arrived, w) }
func (d *disturbance) depart(w *state.Workload) { include(&d.departed, w) }

func (s *Scheduler) isRequired(name string) bool {
	return s.rev.requested[name] || len(s.rev.displaced[name]) > 0
}

func (s *Scheduler) passCost() int { return 1 + len(s.fleet.slots)/hostsPerWorkUnit }

func (s *Scheduler) withinBudget() bool { return s.rev.spent < s.tuning.workBudget }

func (s *Scheduler) wake(w *state.Workload) {
	if s.isRequired(w.Name) {
		s.rev.schedule.required.Set(w)
	} else {
		s.rev.schedule.optional.Set(w)
	}
}

func (s *Scheduler) unschedule(w *state.Workload) {
	s.rev.schedule.required.Delete(w)
	s.rev.schedule.optional.Delete(w)
}

// wakeDisturbed wakes the waiting workloads that the latest changes may have helped.
func (s *Scheduler) wakeDisturbed() {
	d := s.rev.disturbance
	s.rev.disturbance = disturbance{}
	for w := range d.arrived {
		s.wakeHolders(w, spec.NearRule)
	}
	for w := range d.departed {
		if s.st.Waits(w.Name) {
			s.wake(s.st.Workload(w.Name))
		}
		s.wakeHolders(w, spec.ApartRule)
		for _, rule := range w.Spec.Rules {
			if rule.Kind == spec.ApartRule && rule.Hard() && rule.By != spec.ByHost {
				s.wakeSelected(rule)
			}
		}
	}
	for host := range d.freed {
		s.wakeLastResidents(host)
	}
	if len(d.freed) > 0 {
		s.offerHosts(d.freed)
	}
}

// wakeHolders wakes the waiting workloads whose rules of one kind pick w.
func (s *Scheduler) wakeHolders(w *state.Workload, kind spec.RuleKind) {
	for _, rule := range s.st.WaitingRulesPicking(w) {
		// Offering the freed host covers an apart rule that reaches no further than the host.
		if rule.Kind == kind && (kind == spec.NearRule || rule.By != spec.ByHost) {
			for holder := range rule.Holders() {
				if holder.Name != w.Name {
					s.wake(holder)
				}
			}
		}
	}
}

// wakeSelected wakes the waiting workloads that a rule picks, by way of the shorter list.
func (s *Scheduler) wakeSelected(rule spec.Rule) {
	left := s.st.WaitingCount()
	for w := range s.st.Matching(rule) {
		if left--; left < 0 {
			break
		}
		if s.st.Waits(w.Name) {
			s.wake(w)
		}
	}
	if left >= 0 {
		return
	}
	for w := range s.st.Waiting() {
		if rule.Matches(w.Visible) {
			s.wake(w)
		}
	}
}

// next returns the workload to try next, or nil. Beyond the budget it returns only required ones.
func (s *Scheduler) next() *state.Workload {
	plan := &s.rev.schedule
	for s.wakeDisturbed(); ; {
		from := plan.required
		first, _ := from.Min()
		if woken, _ := plan.optional.Min(); s.withinBudget() && precedes(woken, first) {
			from, first = plan.optional, woken
		}
		if s.nextTaker(first) {
			continue
		}
		if first == nil {
			return nil
		}
		from.Delete(first)
		if s.st.Waits(first.Name) {
			return s.st.Workload(first.Name)
		}
	}
}
