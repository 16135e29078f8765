package scheduler

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/berth/berth/internal/state"
)

// resize decides which replica numbers a workload has after a change of count. Scaling down takes
// first the replicas that have no host; scaling up fills the lowest numbers.
func (s *Scheduler) resize(old *state.Workload) {
	w := *s.st.Workload(old.Name)
	w.Gaps = nil
	if !w.Spec.PerHost {
		numbers := s.numbersInUse(w.Name)
		s.shrink(s.st.Workload(w.Name), numbers)
		for number := range old.Numbers() {
			if len(numbers) < w.Spec.Replicas {
				numbers[number] = true
			}
		}
		for number := 0; len(numbers) < w.Spec.Replicas; number++ {
			numbers[number] = true
		}
		w.Gaps = gapsAmong(slices.Sorted(maps.Keys(numbers)))
	}
	if !slices.Equal(w.Gaps, old.Gaps) {
		s.replaceWorkload(w.Name, &w, &note{})
	}
}

func gapsAmong(sorted []int) (gaps []int) {
	next := 0
	for _, number := range sorted {
		for ; next < number; next++ {
			gaps = append(gaps, next)
		}
		next++
	}
	return gaps
}

// numbersInUse returns the numbers of a workload's placed and displaced replicas.
func (s *Scheduler) numbersInUse(workload string) map[int]bool {
	numbers := map[int]bool{}
	for p := range s.st.PlacementsOf(workload) {
		numbers[p.Replica] = true
	}
	for _, d := range s.rev.displaced[workload] {
		numbers[d.placement.Replica] = true
	}
	return numbers
}

// shrink removes the placed and displaced replicas beyond a workload's count, and their numbers.
func (s *Scheduler) shrink(w *state.Workload, numbers map[int]bool) {
	why := note{cause: state.ScaledDown, message: fmt.Sprintf("%s was scaled to %d", w.Name, w.Spec.Replicas)}
	homeless := s.rev.displaced[w.Name]
	for len(numbers) > w.Spec.Replicas && len(homeless) > 0 {
		last := homeless[len(homeless)-1]
		*last.why, homeless = why, homeless[:len(homeless)-1]
		delete(numbers, last.placement.Replica)
		s.rev.displaced[w.Name] = homeless
	}
	if len(numbers) <= w.Spec.Replicas {
		return
	}
	for p := range s.checker(w).scorer().mostDispensable() {
		s.releaseReplica(p, &why)
		if delete(numbers, p.Replica); len(numbers) == w.Spec.Replicas {
			return
		}
	}
}

// mostDispensable yields each replica's placement once, always the one whose going would best keep the spread.
func (sc *scorer) mostDispensable() iter.Seq[*state.Placement] {
	return func(yield func(*state.Placement) bool) {
		for queues := sc.removalQueues(); len(queues) > 0; {
			top := 0
			for i := range queues {
				if sc.compareForRemoval(queues[i][0], queues[top][0]) < 0 {
					top = i
				}
			}
			p := queues[top][0].Placement
			if queues[top] = queues[top][1:]; len(queues[top]) == 0 {
				queues = slices.Delete(queues, top, top+1)
			}
			if !yield(p) {
				return
			}
		}
	}
}

type removable struct {
	*state.Placement
	at       slot
	crowding int // how much its going helps the strategy
	missed   int
	draining bool
}

// removalQueues groups a workload's placements by their spreadBy domains, each group in the order
// that its placements should go.
func (sc *scorer) removalQueues() [][]removable {
	placements := slices.SortedFunc(sc.s.st.PlacementsOf(sc.w.Name), func(a, b *state.Placement) int { return a.Replica - b.Replica })
	placements = slices.DeleteFunc(placements, (*state.Placement).Starting)
	var queues [][]removable
	groups, below := newGrouper(sc.spreadColumns()), map[slot]int{}
	for _, p := range placements {
		at := sc.s.fleet.slots[p.Host]
		r := removable{Placement: p, at: at, crowding: -sc.onHost.around(at), missed: sc.missedWhereItIs(at)}
		r.draining = sc.s.isDraining(p.Host)
		if sc.countsOnHost {
			r.crowding = below[at]
		}
		below[at]++
		group := groups.of(at)
		if group == len(queues) {
			queues = append(queues, nil)
		}
		queues[group] = append(queues[group], r)
	}
	for _, queue := range queues {
		slices.SortFunc(queue, sc.compareForRemoval)
	}
	return queues
}

// missedWhereItIs is the weight of the soft rules that a placed replica does not meet.
func (c *checker) missedWhereItIs(at slot) int {
	weight := c.missedByHost(at)
	for i := range c.softRelations {
		if r := &c.softRelations[i]; !r.holds(at, 1) {
			weight += r.rule.Weight
		}
	}
	return weight
}

// compareForRemoval is negative if a should go first: it is unreachable, or on a draining host, or in
// a fuller domain, or on a more crowded host, or meets less soft weight, or has the higher number.
func (sc *scorer) compareForRemoval(a, b removable) int {
	if order := cmp.Or(compareBool(b.Unreachable, a.Unreachable), compareBool(b.draining, a.draining)); order != 0 {
		return order
	}
	for _, t := range sc.spread {
		if order := t.around(b.at) - t.around(a.at); order != 0 {
			return order
		}
	}
	return cmp.Or(b.crowding-a.crowding, b.missed-a.missed, b.Replica-a.Replica)
}
