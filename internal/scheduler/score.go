package scheduler

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/spec"
)

// scorer orders the hosts that fit a workload: by the weight of soft rules missed, then its
// replicas in each spreadBy domain, then its replicas on the host, then load, then name.
type scorer struct {
	*checker
	ranks  []int32
	spread []*tally
	flip   load // turns a load into one that is lower for the host that the strategy prefers
	// countsOnHost is false for pack, unless spreadBy asks for it.
	countsOnHost bool
	// steady and shifting divide the soft relations: see relation.shifts.
	steady, shifting []*relation

	// Until a workload that asks to be together has a replica, each such rule points to the
	// domains with the most room: roomiest for the hard ones, roomiestFor for each soft one.
	unanchored  bool
	roomiest    bitset
	roomiestFor map[*relation]bitset
}

// candidate is the part of a host's score that placing a replica elsewhere cannot change.
type candidate struct {
	missed int
	onHost int
	load   load
	rank   int32
	at     slot
}

func (c *checker) scorer() *scorer {
	sc := &scorer{checker: c, ranks: c.s.fleet.rankColumn(), countsOnHost: !c.w.Spec.Pack}
	if c.w.Spec.Pack {
		sc.flip = ^sc.flip
	}
	for i, by := range c.w.Spec.SpreadBy {
		if by == spec.ByHost && i == len(c.w.Spec.SpreadBy)-1 {
			sc.countsOnHost = true
		} else {
			sc.spread = append(sc.spread, c.s.ownTally(c.w, by))
		}
	}
	for i := range c.softRelations {
		if r := &c.softRelations[i]; r.shifts() {
			sc.shifting = append(sc.shifting, r)
		} else {
			sc.steady = append(sc.steady, r)
		}
	}
	if c.onHost.total == 0 {
		sc.findRoom()
	}
	return sc
}

func (sc *scorer) spreadColumns() (columns []*column) {
	for _, t := range sc.spread {
		columns = append(columns, t.column)
	}
	return columns
}

// missedByHost is the weight of the soft host rules and taints that count against a host.
func (c *checker) missedByHost(at slot) (weight int) {
	for i := range c.softHostRules {
		if r := &c.softHostRules[i]; !r.hosts.has(at) {
			weight += r.rule.Weight
		}
	}
	if c.s.fleet.guarded.has(at) {
		for _, taint := range c.s.fleet.hosts[at].InForce.Taints {
			if taint.Effect == spec.PreferNoSchedule && !c.w.Spec.Tolerates(taint) {
				weight++
			}
		}
	}
	return weight
}

func (sc *scorer) candidate(at slot) candidate {
	c := candidate{load: sc.s.fleet.load[at] ^ sc.flip, rank: sc.ranks[at], at: at}
	if len(sc.softHostRules)+len(sc.steady) > 0 || sc.s.fleet.guarded.has(at) {
		c.missed = sc.missedByHost(at) + sc.missedAmong(sc.steady, at)
	}
	if sc.countsOnHost {
		c.onHost = sc.onHost.around(at)
	}
	return c
}

// isFlawless reports whether no host can beat a candidate on anything that counts before load.
func (sc *scorer) isFlawless(c *candidate) bool {
	return sc.missed(c) == 0 && c.onHost == 0 && !slices.ContainsFunc(sc.spread, func(t *tally) bool { return t.around(c.at) > 0 })
}

func (sc *scorer) missedAmong(relations []*relation, at slot) (weight int) {
	for _, r := range relations {
		if !r.holds(at, 0) && !sc.roomiestFor[r].has(at) {
			weight += r.rule.Weight
		}
	}
	return weight
}

func (sc *scorer) missed(c *candidate) int { return c.missed + sc.missedAmong(sc.shifting, c.at) }

// compare is negative if a is the better host.
func (sc *scorer) compare(a, b *candidate) int {
	if order := sc.missed(a) - sc.missed(b); order != 0 {
		return order
	}
	for _, t := range sc.spread {
		if order := t.around(a.at) - t.around(b.at); order != 0 {
			return order
		}
	}
	return compareHosts(a, b)
}

func compareHosts(a, b *candidate) int {
	if a.onHost != b.onHost {
		return a.onHost - b.onHost
	}
	if a.load != b.load {
		return cmp.Compare(a.load, b.load)
	}
	return int(a.rank - b.rank)
}
