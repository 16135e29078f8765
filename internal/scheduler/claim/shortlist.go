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

// pool spares each replica of a large taker its own pass. It has a cutoff for each part of the fleet that the workload is
// spread over. No host outside the pool was better than its part's, and they stay as they were while the taker works on others.
type pool struct {
	of      *place.Wanted
	hosts   fleet.Bitset
	cutoffs []prospect
}

// prospects returns up to n hosts with the least bounds, less some, in order. complete says that there are no others.
func (t *taker) prospects(ask place.Ask, except fleet.Bitset, n int) (list []prospect, complete bool) {
	c := ask.Rules()
	hosts, sc := c.Candidates(nil), rank.NewScorer(c)
	hosts.Subtract(except)
	poolable := except == nil && !ask.Confined() && sc.HasSteadyParts()
	if poolable && t.pool.of == ask.Wanted {
		pooled := slices.Clone(hosts)
		pooled.Intersect(t.pool.hosts)
		if list = t.shortlist(c, sc, pooled, n, new(slices.MinFunc(t.pool.cutoffs, byBound(sc)))); len(list) > 0 {
			return list, false
		}
	}
	t.tx.Budget.Work += txn.HostsCost(passesPerSearch * t.tx.State().HostCount())
	if t.pool = (pool{}); poolable && ask.Left() > 1 && t.tx.State().HostCount() > maxPool {
		list = t.fillPool(ask, sc, hosts, n)
	} else {
		list = t.shortlist(c, sc, hosts, n, nil)
	}
	return list[:min(n, len(list))], len(list) < n
}

// fillPool returns at least the n best of some hosts, in order.
func (t *taker) fillPool(ask place.Ask, sc *rank.Scorer, hosts fleet.Bitset, n int) (all []prospect) {
	parts := sc.SteadyParts(hosts)
	for _, part := range parts {
		list := t.shortlist(ask.Rules(), sc, part, max(n+1, min(maxPool, n+ask.Left())/len(parts)), nil)
		if all = append(all, list...); len(list) > n {
			t.pool.of, t.pool.cutoffs, list = ask.Wanted, append(t.pool.cutoffs, list[len(list)-1]), list[:len(list)-1]
		}
		for _, p := range list {
			t.pool.hosts.Set(p.at, true)
		}
	}
	slices.SortFunc(all, byBound(sc))
	return all
}

// byBound orders prospects, and lets the workload's own preferences settle ties.
func byBound(sc *rank.Scorer) func(a, b prospect) int {
	return func(a, b prospect) int {
		if order := a.bound.compare(&b.bound); order != 0 {
			return order
		}
		return sc.ComparePreferred(a.at, b.at)
	}
}

// shortlist returns the n of some hosts that have the least bounds, in order. They must beat a cutoff, unless that is nil.
func (t *taker) shortlist(c *rule.Checker, sc *rank.Scorer, hosts fleet.Bitset, n int, cutoff *prospect) []prospect {
	f, claim := t.tx.Fleet, fleet.ClaimOf(c.Workload)
	survey, held, nameOrder, fromAfar := f.Survey(claim), f.Held(), f.NameOrder(), c.BarredFromAfar()
	compare := byBound(sc)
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
