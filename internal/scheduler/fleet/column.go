package fleet

import "slices"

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

// addMembers adds a domain's hosts to a Bitset that has room for all hosts.
func (c *Column) addMembers(hosts Bitset, d Domain) {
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
	c.domains[at], c.large = d, nil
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
