package rank

import (
	"container/heap"
	"iter"
	"math"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rule"
)

// maxSpareHeaps bounds the memory kept from one choice for the next.
const maxSpareHeaps = 64

// Chooser picks hosts, and keeps its memory from one choice for the next. The zero Chooser is ready.
type Chooser struct {
	spareHeaps []hostHeap
	spareHosts fleet.Bitset
}

// Choose yields the best host for each of up to n more replicas, for as long as one fits. The caller
// places a replica on each host before it asks for the next. All n together cost one pass over the hosts.
func (ch *Chooser) Choose(c *rule.Checker, n int) iter.Seq[fleet.Slot] {
	return func(yield func(fleet.Slot) bool) {
		sc := NewScorer(c)
		if n == 1 || sc.preferences.FirstOnly {
			at, found := ch.best(sc)
			if !found || !yield(at) || n == 1 {
				return
			}
			sc, n = NewScorer(c), n-1
		}
		for n > 0 {
			n = ch.yieldBest(sc, n, yield)
		}
	}
}

func (ch *Chooser) best(sc *Scorer) (at fleet.Slot, found bool) {
	ch.spareHosts = sc.rules.Candidates(ch.spareHosts)
	if within := sc.preferences.Within; within != nil {
		ch.spareHosts.Intersect(within)
	}
	return sc.BestAmong(ch.spareHosts)
}

// BestAmong returns the best of some hosts that fits one more replica.
func (sc *Scorer) BestAmong(hosts fleet.Bitset) (at fleet.Slot, found bool) {
	if sc.tight != nil {
		return sc.tightestAmong(hosts)
	}
	var best candidate
	cutoff := worst
	for at := range sc.notWorseThan(hosts, &cutoff) {
		next := sc.candidate(at)
		if found && sc.compare(&next, &best) >= 0 || !sc.rules.Fits(at) {
			continue
		}
		best, found = next, true
		if sc.isPerfect(&next) {
			cutoff = next
		}
	}
	return best.at, found
}

// notWorseThan yields the hosts with room that have less load than a cutoff, or as much and no later name.
// Only those can beat a cutoff that is otherwise perfect. Most of a pass over the hosts is this loop.
func (sc *Scorer) notWorseThan(hosts fleet.Bitset, cutoff *candidate) iter.Seq[fleet.Slot] {
	return func(yield func(fleet.Slot) bool) {
		loads, nameOrder, invert, needs := sc.loads, sc.nameOrder, sc.invert, sc.rules.Needs
		for at := range hosts.All() {
			if load := loads[at] ^ invert; load > cutoff.load || load == cutoff.load && nameOrder[at] > cutoff.byName {
				continue
			}
			if allMet(needs, at) && !yield(at) {
				return
			}
		}
	}
}

func allMet(needs []rule.Need, at fleet.Slot) bool {
	for i := range needs {
		if !needs[i].Met(at) {
			return false
		}
	}
	return true
}

// yieldBest yields the best host up to n times, for as long as one fits.
//
// Hosts that share every domain that counts go in one heap: a placement shifts their scores alike,
// so only the chosen host moves within it. Placing a workload's replicas only tightens its hard
// rules, so a host that stops fitting is dropped for good. Skew is the exception. A heap whose domain is
// at its limit is passed over, and when a limit on every host rises, yieldBest returns how many replicas
// are left for another call.
func (ch *Chooser) yieldBest(sc *Scorer, n int, yield func(fleet.Slot) bool) (left int) {
	keep := n // each heap's n best hosts are enough, unless a placement on one can rule out another
	if sc.rules.Interdependent() {
		keep = len(sc.nameOrder)
	}
	rules, withinSkew := sc.rules.WithoutLabelSkews()
	heaps, floors := ch.heaps(sc, rules, keep), rules.HostFloors()
	for {
		top := -1
		for i := range heaps {
			if (withinSkew == nil || withinSkew(heaps[i][0].at)) && (top < 0 || sc.compare(&heaps[i][0], &heaps[top][0]) < 0) {
				top = i
			}
		}
		if top < 0 {
			return 0
		}
		h := &heaps[top]
		at := (*h)[0].at
		if !rules.Fits(at) {
			heap.Pop(h)
			heaps = dropIfEmpty(heaps, top)
			continue
		}
		n--
		if !yield(at) || n == 0 {
			return 0
		}
		if rules.HostFloors() != floors {
			return n
		}
		(*h)[0] = sc.candidate(at)
		heap.Fix(h, 0)
	}
}

// heaps returns, for each group of hosts, at least its n best among those that fit some rules.
func (ch *Chooser) heaps(sc *Scorer, rules *rule.Checker, n int) []hostHeap {
	columns := append(sc.SpreadColumns(), sc.preferences.Columns...)
	heaps, groups := ch.spareHeaps[:0], fleet.NewGrouper(columns)
	var nthBest []candidate // of each group, so far
	cutoff := worst
	for at := range sc.notWorseThan(sc.rules.Candidates(nil), &cutoff) {
		group, next := groups.Of(at), sc.candidate(at)
		if group == len(heaps) {
			heaps, nthBest = slices.Grow(heaps, 1)[:group+1], append(nthBest, candidate{missed: math.MaxInt})
			heaps[group] = heaps[group][:0]
		}
		if compareInGroup(next, nthBest[group]) > 0 || !rules.Fits(at) {
			continue
		}
		heaps[group] = append(heaps[group], next)
		if len(heaps[group]) < 2*n {
			continue
		}
		slices.SortFunc(heaps[group], compareInGroup)
		heaps[group], nthBest[group] = heaps[group][:n], heaps[group][n-1]
		if nth := nthBest[group]; len(columns) == 0 && nth.missed+nth.onHost == 0 && sc.tight == nil {
			cutoff = nth
		}
	}
	for i := len(heaps) - 1; i >= 0; i-- {
		heaps = dropIfEmpty(heaps, i)
	}
	for i := range heaps {
		heap.Init(&heaps[i])
	}
	ch.spareHeaps = nil
	if len(heaps) <= maxSpareHeaps {
		ch.spareHeaps = heaps
	}
	return heaps
}

// dropIfEmpty swaps a heap out and does not overwrite it, so that no two spare heaps share memory.
func dropIfEmpty(heaps []hostHeap, i int) []hostHeap {
	if len(heaps[i]) > 0 {
		return heaps
	}
	last := len(heaps) - 1
	heaps[i], heaps[last] = heaps[last], heaps[i]
	return heaps[:last]
}

type hostHeap []candidate

func (h hostHeap) Len() int      { return len(h) }
func (h hostHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *hostHeap) Push(c any)   { *h = append(*h, c.(candidate)) }

func (h hostHeap) Less(i, j int) bool { return compareInGroup(h[i], h[j]) < 0 }

// Pop discards the item, which spares boxing it.
func (h *hostHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func compareInGroup(a, b candidate) int {
	if a.missed != b.missed {
		return a.missed - b.missed
	}
	return compareHosts(&a, &b)
}
