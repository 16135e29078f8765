package rule

import "github.com/berth/berth/internal/scheduler/fleet"

// Narrowed is Candidates, less the domains that are barred by what is placed. So it is of no use for preempting.
func (c *Checker) Narrowed(spare fleet.Bitset) fleet.Bitset {
	hosts := c.Candidates(spare)
	for _, f := range c.filters[c.hostOnly:] {
		if n, ok := f.(narrowing); ok {
			n.narrow(hosts)
		}
	}
	return hosts
}

// dropBarredDomains is narrow for a filter that the placements of a tally can make a whole domain fail. Single hosts are
// left to the filter, which is as quick.
func dropBarredDomains(hosts fleet.Bitset, f filter, t *fleet.Tally) {
	if t.Column() != nil && t.Total() > 0 {
		hosts.Subtract(t.HostsBeside(func(member fleet.Slot) bool { return !f.passes(member, New) }))
	}
}

// keepOccupiedDomains is narrow for a filter that wants one of a tally's placements in the domain.
func keepOccupiedDomains(hosts fleet.Bitset, t *fleet.Tally) {
	hosts.Intersect(t.HostsBeside(func(fleet.Slot) bool { return true }))
}
