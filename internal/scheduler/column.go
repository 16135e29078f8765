package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/spec"
)

// domain numbers one value of a column's label.
type domain = int32

const noDomain domain = 0

// column groups the hosts by one label. The nil column makes each host a domain of its own.
type column struct {
	domains []domain // by slot
	byValue map[string]domain
	members [][]slot          // by domain
	large   map[domain]bitset // the members of large domains, as they are asked for
}

func (c *column) domainOf(at slot) domain {
	if c == nil {
		return at + 1
	}
	return c.domains[at]
}

func (c *column) membersOf(d domain) []slot {
	if c == nil {
		return []slot{d - 1}
	}
	return c.members[d]
}

// addMembers adds a domain's hosts to a bitset that has room for all hosts.
func (c *column) addMembers(hosts bitset, d domain) {
	if len(c.members[d]) <= len(hosts) { // so at most 64 domains are large
		for _, at := range c.members[d] {
			hosts.set(at, true)
		}
		return
	}
	if c.large[d] == nil {
		var members bitset
		for _, at := range c.members[d] {
			members.set(at, true)
		}
		if c.large == nil {
			c.large = map[domain]bitset{}
		}
		c.large[d] = members
	}
	hosts.add(c.large[d])
}

func (c *column) assign(at slot, value string, labelled bool) {
	d := noDomain
	if labelled {
		if d = c.byValue[value]; d == noDomain {
			d = domain(len(c.members))
			c.byValue[value], c.members = d, append(c.members, nil)
		}
	}
	old := c.domains[at]
	if c.domains[at] = d; old == d {
		return
	}
	c.large = nil
	if old != noDomain {
		c.members[old] = slices.DeleteFunc(c.members[old], func(member slot) bool { return member == at })
	}
	if d != noDomain {
		c.members[d] = append(c.members[d], at)
	}
}

// labelColumns is the fleet's index of labels. It never forgets a key or value, so the fleet is
// rebuilt once enough hosts have been relabelled.
type labelColumns struct {
	columns    map[string]*column
	keys       map[string]bool
	spellings  map[string][]string  // the keys under each folded key
	selections map[selection]bitset // of the host rules asked about since a label last changed
	relabelled int
}

type selection struct {
	selector   string
	ignoreCase bool
}

const maxSelections = 256

func newLabelColumns() labelColumns {
	return labelColumns{columns: map[string]*column{}, keys: map[string]bool{}, spellings: map[string][]string{}}
}

func (l *labelColumns) relabel(at slot, labels spec.Labels) {
	l.relabelled, l.selections = l.relabelled+1, nil
	for _, label := range labels {
		if !l.keys[label.Key] {
			folded := spec.Fold(label.Key)
			l.keys[label.Key], l.spellings[folded] = true, append(l.spellings[folded], label.Key)
		}
	}
	for key, c := range l.columns {
		value, labelled := labels.Get(key)
		c.assign(at, value, labelled)
	}
}

func (f *fleet) worn() bool { return f.relabelled > 4*len(f.slots)+1024 }

// domainColumn returns the column for a rule's by, a maxPer key or a spreadBy key.
func (f *fleet) domainColumn(by string) *column {
	if by == spec.ByHost {
		return nil
	}
	return f.labelColumn(by)
}

func (f *fleet) labelColumn(key string) *column {
	c := f.columns[key]
	if c == nil {
		c = &column{domains: make([]domain, len(f.hosts)), byValue: map[string]domain{}, members: [][]slot{nil}}
		for at := range f.present.all() {
			value, labelled := f.hosts[at].Visible.Get(key)
			c.assign(at, value, labelled)
		}
		f.columns[key] = c
	}
	return c
}

// domainOf returns the hosts that share a host's domain, which are none if it is in no domain.
func (f *fleet) domainOf(by string, at slot) bitset {
	hosts := make(bitset, len(f.present))
	if c := f.domainColumn(by); c == nil {
		hosts.set(at, true)
	} else {
		c.addMembers(hosts, c.domainOf(at))
	}
	return hosts
}

// domainNamed returns the domain with a value, or noDomain.
func (f *fleet) domainNamed(by, value string) domain {
	if by != spec.ByHost {
		return f.labelColumn(by).byValue[value]
	}
	if at, ok := f.slots[value]; ok {
		return at + 1
	}
	return noDomain
}

// carriers returns the hosts with a label that passes a requirement's test, before any negation.
func (f *fleet) carriers(r *spec.Requirement, ignoreCase bool) bitset {
	hosts := make(bitset, len(f.present))
	for _, key := range f.spellings[spec.Fold(r.Key)] {
		if !ignoreCase && key != r.Key {
			continue
		}
		c := f.labelColumn(key)
		if r.Operator == spec.In && !ignoreCase {
			for _, value := range r.Values {
				c.addMembers(hosts, c.byValue[value])
			}
			continue
		}
		for value, d := range c.byValue {
			if r.Accepts(value, ignoreCase) {
				c.addMembers(hosts, d)
			}
		}
	}
	return hosts
}
