package scheduler

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/berth/berth/internal/spec"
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

// SettleBacklog spends a revision's budget on the backlog. The revision must be committed.
func (s *Scheduler) SettleBacklog() {
	if s.nextDue <= s.rev.now {
		s.nextDue = never
		for w := range s.st.Waiting() {
			if w.Spec.MoveAfter > 0 && s.mayEvacuate(w) {
				s.backlog.Set(w)
			}
		}
	}
	s.rev.schedule.optional = s.backlog
	s.Settle()
}

// place finds hosts for a workload's displaced replicas, then its unreachable ones, then the rest.
func (s *Scheduler) place(w *state.Workload) {
	before := len(s.rev.journal)
	s.restore(w)
	if !w.Spec.PerHost {
		s.rehome(w)
		s.evacuate(w)
	}
	s.placePending(w)
	if len(s.rev.journal) > before {
		s.rev.disturbance.arrive(w)
	}
}

func (s *Scheduler) placeOn(at slot, w *state.Workload, replica int, replaces uint64, why *note) *state.Placement {
	p := &state.Placement{
		ID: s.st.LastPlacement + 1, Workload: w.Name, Replica: replica, Host: s.fleet.hosts[at].Name,
		Since: s.rev.now, SpecRevision: w.SpecRevision,
	}
	s.add(p, replaces, why)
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
			if !d.mayReturn || len(s.checker(w).check(s.fleet.slots[d.placement.Host], returning)) > 0 {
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
		s.placeOn(at, w, homeless[0].placement.Replica, homeless[0].placement.ID, nil)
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
		s.placeOn(at, w, vacant[0], 0, why)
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

func (s *Scheduler) mayEvacuate(w *state.Workload) bool {
	return !w.Spec.PerHost && w.Spec.MoveAfter != spec.Never && s.st.Progress(w.Name).Unreachable > 0
}

// evacuate moves the replicas on lost hosts that have somewhere to go. It tries them all at once,
// which costs one pass and lets replicas that must be together move. If only some fit, it tries that
// many, and then one by one, so that those that stay are counted against those that go.
func (s *Scheduler) evacuate(w *state.Workload) {
	if !s.mayEvacuate(w) {
		return
	}
	var due []*state.Placement
	for p := range s.st.PlacementsOf(w.Name) {
		if !p.Unreachable {
			continue
		}
		if at := s.st.Host(p.Host).Since + w.Spec.MoveAfter.Milliseconds(); w.Spec.MoveAfter > 0 && at > s.rev.now {
			s.nextDue = min(s.nextDue, at)
		} else {
			due = append(due, p)
		}
	}
	fitted := s.moveAllOrNone(w, due)
	if fitted == 0 || fitted == len(due) || s.moveAllOrNone(w, due[:fitted]) == fitted {
		return // a move wakes the workload again, for those that are left
	}
	// Which replica goes matters only by the domains that it leaves.
	groups, stuck := newGrouper(s.checker(w).boundColumns()), map[int]bool{}
	for i, p := range due {
		if group := groups.of(s.fleet.slots[p.Host]); !stuck[group] {
			stuck[group] = s.moveAllOrNone(w, due[i:i+1]) == 0
		}
	}
}

// moveAllOrNone returns how many of the placements found a host. It moves them only if all did.
func (s *Scheduler) moveAllOrNone(w *state.Workload, placements []*state.Placement) (fitted int) {
	point := s.savepoint()
	for _, p := range placements {
		s.remove(p, s.hostLostNote(p.Host))
	}
	for at := range s.choose(w, len(placements)) {
		s.placeOn(at, w, placements[fitted].Replica, placements[fitted].ID, nil)
		fitted++
	}
	if fitted < len(placements) {
		s.rollbackTo(point)
		return fitted
	}
	for _, p := range placements {
		s.noteDeparture(w, s.st.Host(p.Host))
	}
	return fitted
}

func (s *Scheduler) hostLostNote(host string) *note {
	since := time.UnixMilli(s.st.Host(host).Since).UTC().Format(time.RFC3339)
	return &note{cause: state.HostWasLost, message: fmt.Sprintf("%s stopped sending heartbeats, and was marked lost at %s", host, since)}
}
