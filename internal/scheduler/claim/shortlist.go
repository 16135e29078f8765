package claim

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/place"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/txn"
)

// passesPerSearch is what a search of all the hosts costs, in plain passes over them.
const passesPerSearch = 20

// maxPool bounds the hosts that one pass finds for the replicas that follow.
const maxPool = 256

// pool spares each replica of a large taker its own pass. No host outside it was better than its cutoff, and they
// stay as they were while the taker works on others.
type pool struct {
	of     *place.Wanted
	hosts  fleet.Bitset
	cutoff prospect
}

// prospects returns up to n hosts with the least bounds, less some, in order. complete says that there are no others.
func (t *taker) prospects(ask place.Ask, except fleet.Bitset, n int) (list []prospect, complete bool) {
	c := ask.Rules()
	hosts, sc := c.Candidates(nil), rank.NewScorer(c)
	hosts.Subtract(except)
	poolable := except == nil && !ask.Confined() && sc.PrefersHostsAlone()
	if poolable && t.pool.of == ask.Wanted {
		pooled := slices.Clone(hosts)
		pooled.Intersect(t.pool.hosts)
		if list = t.shortlist(c, sc, pooled, n, &t.pool.cutoff); len(list) > 0 {
			return list, false
		}
	}
	t.tx.Budget.Work += txn.HostsCost(passesPerSearch * t.tx.State().HostCount())
	size := n
	if poolable && ask.Left() > 1 && t.tx.State().HostCount() > maxPool {
		size = max(n, min(maxPool, n+ask.Left()))
	}
	list, t.pool = t.shortlist(c, sc, hosts, size, nil), pool{}
	if len(list) > n {
		t.pool = pool{of: ask.Wanted, cutoff: list[len(list)-1]}
		for _, p := range list[:len(list)-1] {
			t.pool.hosts.Set(p.at, true)
		}
	}
	return list[:min(n, len(list))], len(list) < n
}

// shortlist returns the n of some hosts that have the least bounds, in order. They must beat a cutoff, unless that is
// nil. The workload's own preferences settle ties.
func (t *taker) shortlist(c *rule.Checker, sc *rank.Scorer, hosts fleet.Bitset, n int, cutoff *prospect) []prospect {
	f, claim := t.tx.Fleet, fleet.ClaimOf(c.Workload)
	survey, held, nameOrder, fromAfar := f.Survey(claim), f.Held(), f.NameOrder(), c.BarredFromAfar()
	compare := func(a, b prospect) int {
		if order := a.bound.compare(&b.bound); order != 0 {
			return order
		}
		return sc.ComparePreferred(a.at, b.at)
	}
	// Hosts are often alike. So the last bound is kept, and a tie with a cutoff that nothing is preferred to goes by name.
	var (
		list       = make([]prospect, 0, n+1)
		known      fleet.Estimate
		knownBound cost
		lastName   int32 = math.MaxInt32
	)
	for at := range hosts.All() {
		e := survey.At(at)
		if e.Room == 0 || e.Highest == math.MaxInt && !fromAfar {
			continue
		}
		next := prospect{at, knownBound}
		if *e != known || held.Has(at) {
			if !t.bound(&next, claim, e, fromAfar) {
				continue
			}
			if !e.Budgeted && !held.Has(at) {
				known, knownBound = *e, next.bound
			}
		}
		if cutoff != nil && (next.bound == cutoff.bound && nameOrder[at] > lastName || compare(next, *cutoff) >= 0) {
			continue
		}
		if !t.raiseForRivals(&next, c) || cutoff != nil && compare(next, *cutoff) >= 0 {
			continue
		}
		i, _ := slices.BinarySearchFunc(list, next, compare)
		if list = slices.Insert(list, i, next); len(list) >= n {
			list, cutoff, lastName = list[:n], &list[n-1], math.MaxInt32
			if sc.IsPreferred(cutoff.at) {
				lastName = nameOrder[cutoff.at]
			}
		}
	}
	return list
}
