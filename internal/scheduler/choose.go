package scheduler

import (
	"container/heap"
	"iter"
	"math"
	"slices"

	"github.com/berth/berth/internal/state"
)

// choose yields the best host for each of up to n more replicas. The caller places one on each host
// before it asks for the next. All n together cost one pass over the hosts.
func (s *Scheduler) choose(w *state.Workload, n int) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		if n <= 0 {
			return
		}
		s.rev.work += s.passCost()
		take := func(at slot) bool {
			if s.onChoice != nil {
				s.onChoice(w, s.fleet.hosts[at].Name, "")
			}
			s.rev.work++
			n--
			return yield(at) && n > 0
		}
		sc := s.checker(w).scorer()
		if n == 1 || sc.unanchored {
			if at, ok := sc.best(); !ok || !take(at) {
				return
			}
			sc = sc.scorer()
		}
		for at := range sc.ranked(n) {
			if !take(at) {
				return
			}
		}
	}
}

// best returns the best host for one replica.
func (sc *scorer) best() (at slot, found bool) {
	hosts := sc.candidatesIn(sc.s.spareHosts)
	if sc.s.spareHosts = hosts; sc.roomiest != nil {
		hosts.intersect(sc.roomiest)
	}
	return sc.bestAmong(hosts)
}

func (sc *scorer) bestAmong(hosts bitset) (at slot, found bool) {
	var best candidate
	bar := noBar
	for at := range sc.within(hosts, &bar) {
		if next := sc.candidate(at); (!found || sc.compare(&next, &best) < 0) && sc.fits(at) {
			if best, found = next, true; sc.isFlawless(&next) {
				bar = next
			}
		}
	}
	return best.at, found
}

var noBar = candidate{load: math.MaxUint64, rank: math.MaxInt32}

// within yields the hosts with room that have less load than a bar, or as much and no later name. Only
// those can beat a bar that has no other flaw. Most of a pass over the hosts is this loop.
func (sc *scorer) within(hosts bitset, bar *candidate) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		loads, ranks, flip := sc.s.fleet.load, sc.ranks, sc.flip
		for at := range hosts.all() {
			if load := loads[at] ^ flip; load > bar.load || load == bar.load && ranks[at] > bar.rank {
				continue
			}
			if !slices.ContainsFunc(sc.needs, func(n need) bool { return n.free[at] < n.Millis }) && !yield(at) {
				return
			}
		}
	}
}

// ranked yields the best host up to n times, for as long as one fits.
//
// Hosts that share every domain that counts go in one heap: a placement shifts their scores alike,
// so only the chosen host moves within it. Placing a workload's replicas can only tighten its hard
// rules, so a host that stops fitting is dropped for good.
func (sc *scorer) ranked(n int) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		// Each group's n best hosts are enough, unless a placement on one can rule out another.
		if len(sc.boundColumns()) > 0 || slices.ContainsFunc(sc.relations, func(r relation) bool { return r.kind == together }) {
			n = len(sc.ranks)
		}
		heaps := sc.heaps(n)
		for len(heaps) > 0 {
			top := 0
			for i := 1; i < len(heaps); i++ {
				if sc.compare(&heaps[i][0], &heaps[top][0]) < 0 {
					top = i
				}
			}
			h := &heaps[top]
			if at := (*h)[0].at; sc.fits(at) {
				if !yield(at) {
					return
				}
				(*h)[0] = sc.candidate(at)
				heap.Fix(h, 0)
			} else if heap.Pop(h); len(*h) == 0 {
				heaps[top], heaps[len(heaps)-1] = heaps[len(heaps)-1], heaps[top]
				heaps = heaps[:len(heaps)-1]
			}
		}
	}
}

// maxSpareHeaps bounds the memory kept from one choice for the next.
const maxSpareHeaps = 64

// heaps returns, for each group, at least its n best hosts among those that fit.
func (sc *scorer) heaps(n int) []hostHeap {
	columns := sc.spreadColumns()
	for _, r := range sc.shifting {
		columns = append(columns, r.own.column)
	}
	heaps, groups := sc.s.spareHeaps[:0], newGrouper(columns)
	var bars []candidate // the nth best so far
	sharedBar := noBar
	for at := range sc.within(sc.candidates(), &sharedBar) {
		group, next := groups.of(at), sc.candidate(at)
		if group == len(heaps) {
			heaps, bars = slices.Grow(heaps, 1)[:group+1], append(bars, candidate{missed: math.MaxInt})
			heaps[group] = heaps[group][:0]
		}
		if compareInGroup(next, bars[group]) > 0 || !sc.fits(at) {
			continue
		}
		if heaps[group] = append(heaps[group], next); len(heaps[group]) < 2*n {
			continue
		}
		slices.SortFunc(heaps[group], compareInGroup)
		heaps[group], bars[group] = heaps[group][:n], heaps[group][n-1]
		if bar := bars[group]; len(columns) == 0 && bar.missed+bar.onHost == 0 {
			sharedBar = bar
		}
	}
	for i := len(heaps) - 1; i >= 0; i-- { // by swapping, so that no two spare heaps share memory
		if last := len(heaps) - 1; len(heaps[i]) == 0 {
			heaps[i], heaps[last] = heaps[last], heaps[i]
			heaps = heaps[:last]
		}
	}
	for i := range heaps {
		heap.Init(&heaps[i])
	}
	if len(heaps) <= maxSpareHeaps {
		sc.s.spareHeaps = heaps
	} else {
		sc.s.spareHeaps = nil
	}
	return heaps
}

type hostHeap []candidate

func (h hostHeap) Len() int      { return len(h) }
func (h hostHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *hostHeap) Push(c any)   { *h = append(*h, c.(candidate)) }

func (h hostHeap) Less(i, j int) bool { return compareInGroup(h[i], h[j]) < 0 }

func compareInGroup(a, b candidate) int {
	if a.missed != b.missed {
		return a.missed - b.missed
	}
	return compareHosts(&a, &b)
}

// Pop discards the item, which spares boxing it.
func (h *hostHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// grouper numbers the combinations of domains over some columns, from 0 in the order it meets them.
type grouper struct {
	columns []*column
	numbers []map[uint64]int // for each column, by the group so far and the domain
}

func newGrouper(columns []*column) *grouper {
	g := &grouper{columns: columns}
	for range columns {
		g.numbers = append(g.numbers, map[uint64]int{})
	}
	return g
}

func (g *grouper) of(at slot) (group int) {
	for i, c := range g.columns {
		key := uint64(group)<<32 | uint64(c.domainOf(at))
		var known bool
		if group, known = g.numbers[i][key]; !known {
			group = len(g.numbers[i])
			g.numbers[i][key] = group
		}
	}
	return group
}
