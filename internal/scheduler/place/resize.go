package place

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// Resize decides which replica numbers a workload has after a change of count. Scaling down takes
// first the replicas that have no host; scaling up fills the lowest numbers.
func (pl Placer) Resize(old *state.Workload) {
	current := pl.tx.State().Workload(old.Name)
	w := *current
	w.Gaps = nil
	if !w.Spec.PerHost {
		numbers := pl.numbersInUse(w.Name)
		for run := range pl.tx.State().RunsOf(w.Name) {
			if run.Outcome != state.Retrying {
				numbers[run.Replica] = true
			}
		}
		pl.shrink(current, numbers)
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
		pl.tx.SetWorkload(w.Name, &w, &txn.Reason{})
	}
}

// shrink removes the placed and displaced replicas beyond a workload's count, and their numbers.
func (pl Placer) shrink(w *state.Workload, numbers map[int]bool) {
	why := txn.Reason{Cause: state.ScaledDown, Message: fmt.Sprintf("%s was scaled to %d", w.Name, w.Spec.Replicas)}
	for displaced := pl.tx.Displaced(w.Name); len(numbers) > w.Spec.Replicas && len(displaced) > 0; {
		last := displaced[len(displaced)-1]
		*last.Why, displaced = why, displaced[:len(displaced)-1]
		delete(numbers, last.Placement.Replica)
		pl.tx.SetDisplaced(w.Name, displaced)
	}
	if len(numbers) <= w.Spec.Replicas {
		return
	}
	for p := range rank.NewScorer(pl.tx.Rules.For(w)).RemovalOrder() {
		pl.tx.EndReplica(p, &why)
		delete(numbers, p.Replica)
		if len(numbers) == w.Spec.Replicas {
			return
		}
	}
}

// Release removes one replica of a workload that has others, and its number.
func (pl Placer) Release(p *state.Placement, why *txn.Reason) {
	w := *pl.tx.State().Workload(p.Workload)
	pl.tx.EndReplica(p, why)
	w.Gaps = gapsAmong(slices.DeleteFunc(slices.Collect(w.Numbers()), func(number int) bool { return number == p.Replica }))
	w.Spec.Replicas, w.Revision = w.Spec.Replicas-1, pl.tx.Number
	pl.tx.SetWorkload(w.Name, &w, why)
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
