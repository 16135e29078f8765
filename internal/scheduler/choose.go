package scheduler

import (
	"container/heap"
	"iter"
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
		s.rev.work += 1 + len(s.fleet.slots)/hostsPerWorkUnit
		take := func(at slot) bool {
			if s.onChoice != nil {
				s.onChoice(w, s.fleet.hosts[at].Name)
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
		for at := range sc.ranked() {
			if !take(at) {
				return
			}
		}
	}
}

// best returns the best host for one replica.
func (sc *scorer) best() (at slot, found bool) {
	hosts := sc.candidates()
	if sc.roomiest != nil {
		hosts.intersect(sc.roomiest)
	}
	var best candidate
	flawless := false // if so, only a host with less load, or as much and an earlier name, can be better
	for at := range hosts.all() {
		if flawless {
			if load := sc.loadOf(at); load > best.load || load == best.load && sc.ranks[at] > best.rank {
				continue
			}
		}
		if next := sc.candidate(at); (!found || sc.compare(&next, &best) < 0) && sc.fits(at) {
			best, found, flawless = next, true, sc.isFlawless(&next)
		}
	}
	return best.at, found
}

// ranked yields the best host again and again, for as long as one fits.
//
// Hosts that share every domain that counts go in one heap: a placement shifts their scores alike,
// so only the chosen host moves within it. Placing a workload's replicas can only tighten its hard
// rules, so a host that stops fitting is dropped for good.
func (sc *scorer) ranked() iter.Seq[slot] {
	return func(yield func(slot) bool) {
		heaps := sc.heaps()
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

func (sc *scorer) heaps() []hostHeap {
	columns := sc.spreadColumns()
	for _, r := range sc.shifting {
		columns = append(columns, r.own.column)
	}
	heaps := sc.s.spareHeaps[:0]
	groups := newGrouper(columns)
	for at := range sc.candidates().all() {
		if !sc.fits(at) {
			continue
		}
		group := groups.of(at)
		if group == len(heaps) {
			heaps = slices.Grow(heaps, 1)[:group+1]
			heaps[group] = heaps[group][:0]
		}
		heaps[group] = append(heaps[group], sc.candidate(at))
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

func (h hostHeap) Less(i, j int) bool {
	if h[i].missed != h[j].missed {
		return h[i].missed < h[j].missed
	}
	return compareHosts(&h[i], &h[j]) < 0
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
