package queue

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/berth/berth/internal/state"
)

// sortedSet gives up its least item first. It is an interface so that the packages that use a Queue do
// not each compile the B-tree again.
type sortedSet[T any] interface {
	Len() int
	Min() (T, bool)
	Scan(visit func(T) bool)
	Ascend(from T, visit func(T) bool)
	Set(item T) (T, bool)
	Delete(item T) (T, bool)
}

func newSortedSet[T any](less func(a, b T) bool) sortedSet[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// workloadSet is in placing order. An item may be an old record of its workload.
type workloadSet = sortedSet[*state.Workload]

func newWorkloadSet() workloadSet { return newSortedSet(precedes) }

// after yields the workloads that come after one, which may be nil.
func after(set workloadSet, last *state.Workload) iter.Seq[*state.Workload] {
	if last == nil {
		return set.Scan
	}
	return func(yield func(*state.Workload) bool) {
		set.Ascend(last, func(w *state.Workload) bool { return w.Serial == last.Serial || yield(w) })
	}
}

// precedes takes nil to come last.
func precedes(a, b *state.Workload) bool {
	return a != nil && (b == nil || state.PlacingOrder(a, b) < 0)
}
