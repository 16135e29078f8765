package scheduler

import (
	"iter"
	"slices"

	"github.com/berth/berth/internal/state"
)

// Settle makes every hard rule hold after the revision's edits. It places what they asked for or
// displaced, and as much as its budget allows of the pending work that they made room for.
func (s *Scheduler) Settle() {
	s.repair()
	for _, old := range s.rev.resized {
		s.resize(old)
	}
	// Orphans are evicted only after placing, since a new neighbour may arrive in time to keep them.
	// The loop ends because whatever is placed after a round of evictions has a sound neighbour.
	for again := true; again; again = s.evictOrphans() {
		s.restoreAll()
		for w := s.next(); w != nil; w = s.next() {
			before, required := s.rev.work, s.isRequired(w.Name)
			if s.place(w); !required {
				s.rev.spent += s.rev.work - before
			}
		}
	}
}

// place sees to a workload's deadlines, and then finds hosts for its displaced replicas, its
// unreachable ones, the pending, and those on draining hosts.
func (s *Scheduler) place(w *state.Workload) {
	before := len(s.rev.journal)
	s.endBackoffs(w)
	s.timeHandover(w)
	w = s.st.Workload(w.Name)
	s.restore(w)
	if !w.Spec.PerHost {
		s.rehome(w)
		s.evacuate(w)
	}
	s.placePending(w)
	s.drain(w)
	if len(s.rev.journal) > before {
		s.rev.disturbance.arrive(w)
	}
}

func (s *Scheduler) newPlacement(at slot, w *state.Workload, replica int) *state.Placement {
	return &state.Placement{
		ID: s.st.LastPlacement + 1, Workload: w.Name, Replica: replica, Host: s.fleet.hosts[at].Name,
		Since: s.rev.now, SpecRevision: w.SpecRevision,
	}
}

// succeed gives the replica of a placement that has been removed a new one.
func (s *Scheduler) succeed(old *state.Placement, at slot, w *state.Workload) *state.Placement {
	p := s.newPlacement(at, w, old.Replica)
	p.Former = old.Lineage()
	s.add(p, old.ID, nil)
	return p
}

// restoreAll lets displaced replicas return before anything else can take their room. One that
// returns may be the neighbour that lets another.
func (s *Scheduler) restoreAll() {
	var workloads []*state.Workload
	for name := range s.rev.displaced {
		workloads = append(workloads, s.st.Workload(name))
	}
	slices.SortFunc(workloads, state.PlacingOrder)
	for again := true; again; {
		again = false
		for _, w := range workloads {
			before := len(s.rev.journal)
			if s.restore(w); len(s.rev.journal) > before {
				s.rev.disturbance.arrive(w)
				again = true
			}
		}
	}
}

// restore puts displaced replicas back, with their ids, on hosts that have become legal again.
func (s *Scheduler) restore(w *state.Workload) {
	if homeless := s.rev.displaced[w.Name]; len(homeless) > 0 {
		s.rev.displaced[w.Name] = slices.DeleteFunc(homeless, func(d displaced) bool {
			if !d.mayReturn || len(s.checker(w).check(s.fleet.slots[d.placement.Host], returning(d.placement))) > 0 {
				return false
			}
			s.add(d.placement, 0, nil)
			return true
		})
	}
}

func (s *Scheduler) rehome(w *state.Workload) {
	homeless := s.rev.displaced[w.Name]
	for at := range s.choose(w, len(homeless)) {
		s.succeed(homeless[0].placement, at, w)
		homeless = homeless[1:]
		s.rev.displaced[w.Name] = homeless
	}
}

func (s *Scheduler) placePending(w *state.Workload) {
	pending := w.Spec.Replicas - s.st.Progress(w.Name).Placed - len(s.rev.displaced[w.Name])
	numbers := w.Numbers()
	if w.Spec.PerHost {
		pending, numbers = s.st.HostCount(), naturals
	}
	why := &note{cause: state.RoomAppeared}
	if s.rev.requested[w.Name] {
		why.cause = state.Requested
	}
	var vacant []int
	for at := range s.choose(w, pending) {
		if vacant == nil {
			vacant = firstNotIn(s.numbersInUse(w.Name), numbers, pending)
		}
		s.add(s.newPlacement(at, w, vacant[0]), 0, why)
		vacant = vacant[1:]
	}
}

func naturals(yield func(int) bool) {
	for n := 0; yield(n); {
		n++
	}
}

func firstNotIn(used map[int]bool, numbers iter.Seq[int], count int) []int {
	vacant := make([]int, 0, count)
	for number := range numbers {
		if !used[number] {
			if vacant = append(vacant, number); len(vacant) == count {
				break
			}
		}
	}
	return vacant
}
