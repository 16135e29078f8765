package scheduler

import "github.com/tidwall/btree"

// queue is a set that gives up its least item first. It is an interface so that packages that
// mention a Scheduler do not each compile the B-tree again.
type queue[T any] interface {
	Len() int
	Min() (T, bool)
	Scan(visit func(T) bool)
	Set(item T) (T, bool)
	Delete(item T) (T, bool)
}

func newQueue[T any](less func(a, b T) bool) queue[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}
