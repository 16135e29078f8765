package fleet

import (
	"iter"
	"slices"
)

// Domain numbers one value of a column's label.
type Domain = int32

// NoDomain is the domain of a host that lacks the label.
const NoDomain Domain = 0

// Column groups the hosts by one label. The nil Column makes each host a domain of its own.
type Column struct {
	domains []Domain // by slot
	byValue map[string]Domain
	members [][]Slot          // by domain
	large   map[Domain]Bitset // the members of large domains, as they are asked for
	largest int               // see largestDomain; zero when out of date
}

// DomainOf returns a host's domain.
func (c *Column) DomainOf(at Slot) Domain {
	if c == nil {
		return at + 1
	}
	return c.domains[at]
}

// MembersOf returns a domain's hosts, in no order.
func (c *Column) MembersOf(d Domain) []Slot {
	if c == nil {
		return []Slot{d - 1}
	}
	return c.members[d]
}

// DomainsWith yields the domains of a column that have a host which passes a test.
func (f *Fleet) DomainsWith(c *Column, test func(Slot) bool) iter.Seq[Domain] {
	return func(yield func(Domain) bool) {
		if c == nil {
			f.present.Exists(func(at Slot) bool { return test(at) && !yield(c.DomainOf(at)) })
			return
		}
		for d, members := range c.members {
			if slices.ContainsFunc(members, test) && !yield(Domain(d)) {
				return
			}
		}
	}
}

// Split yields those of some hosts that are in each domain, and then those that are in none. It uses up the set, which
// must have room for all hosts. Each result is good until the next.
func (c *Column) Split(hosts Bitset) iter.Seq[Bitset] {
	return func(yield func(Bitset) bool) {
		part := make(Bitset, len(hosts))
		for d := NoDomain + 1; int(d) < len(c.members); d++ {
			clear(part)
			c.addMembers(part, d)
			part.Intersect(hosts)
			if hosts.Subtract(part); part.Any() && !yield(part) {
				return
			}
		}
		yield(hosts)
	}
}

// HasFewDomains reports whether a pass for each of a column's domains costs about as much as one over all hosts.
func (f *Fleet) HasFewDomains(c *Column) bool {
	return c != nil && len(c.members)-1 <= f.Limits.FewDomains
}

// IsFine reports whether a column has so many domains, and so small, that after a placement it is quicker to score the hosts of
// one domain again than to compare all the domains. At most so many hosts would be scored. Any other column is coarse.
func (f *Fleet) IsFine(c *Column, scored int) bool {
	return c == nil || !f.HasFewDomains(c) && min(scored, c.largestDomain())*f.Limits.FewDomains/8 <= len(c.members)
}

// largestDomain counts the hosts that lack the label as one domain.
func (c *Column) largestDomain() int {
	if c.largest == 0 {
		unlabelled := len(c.domains)
		for _, members := range c.members {
			c.largest, unlabelled = max(c.largest, len(members)), unlabelled-len(members)
		}
		c.largest = max(c.largest, unlabelled)
	}
	return c.largest
}

// addMembers adds a domain's hosts to a Bitset that has room for all hosts.
func (c *Column) addMembers(hosts Bitset, d Domain) {
	if c == nil {
		hosts.Set(d-1, true)
		return
	}
	// A large domain has more hosts than the Bitset has words, so there are at most 64 to cache.
	if len(c.members[d]) <= len(hosts) {
		for _, at := range c.members[d] {
			hosts.Set(at, true)
		}
		return
	}
	if c.large[d] == nil {
		var members Bitset
		for _, at := range c.members[d] {
			members.Set(at, true)
		}
		if c.large == nil {
			c.large = map[Domain]Bitset{}
		}
		c.large[d] = members
	}
	hosts.add(c.large[d])
}

func (c *Column) assign(at Slot, value string, labelled bool) {
	d := NoDomain
	if labelled {
		if d = c.byValue[value]; d == NoDomain {
			d = Domain(len(c.members))
			c.byValue[value], c.members = d, append(c.members, nil)
		}
	}
	old := c.domains[at]
	if old == d {
		return
	}
	c.domains[at], c.large, c.largest = d, nil, 0
	if old != NoDomain {
		c.members[old] = slices.DeleteFunc(c.members[old], func(member Slot) bool { return member == at })
	}
	if d != NoDomain {
		c.members[d] = append(c.members[d], at)
	}
}

// Grouper gives one number to the hosts that share their domain in each of some columns. It counts
// from 0, in the order that it meets them.
type Grouper struct {
	columns []*Column
	numbers []map[uint64]int // for each column, by the group so far and the domain
}

// NewGrouper returns a Grouper over some columns. With none, every host is in group 0.
func NewGrouper(columns []*Column) *Grouper {
	g := &Grouper{columns: columns}
	for range columns {
		g.numbers = append(g.numbers, map[uint64]int{})
	}
	return g
}

// Of returns a host's group.
func (g *Grouper) Of(at Slot) (group int) {
	for i, c := range g.columns {
		key := uint64(group)<<32 | uint64(c.DomainOf(at))
		var known bool
		if group, known = g.numbers[i][key]; !known {
			group = len(g.numbers[i])
			g.numbers[i][key] = group
		}
	}
	return group
}
