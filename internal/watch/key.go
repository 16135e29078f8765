package watch

import (
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/view"
)

// key is a fact about an event under which it is indexed, and under which a filter can look for it.
type key struct {
	kind        keyKind
	name, value string
}

type keyKind uint8

const (
	hostKey keyKind = iota
	workloadKey
	labelKey    // a label has this name and value
	hasLabelKey // a label has this name
)

// anchors returns keys such that every event that the filter matches has at least one of them. Where
// there is a choice, it takes the keys that cost least. It returns nil if the filter has no such keys,
// as with the zero filter and the selector "team!=x".
func anchors(f view.Filter, cost func(key) int) []key {
	best := cheapest{cost: cost}
	if f.Host != "" {
		best.consider([]key{{kind: hostKey, name: f.Host}})
	}
	if f.Workload != "" {
		best.consider([]key{{kind: workloadKey, name: f.Workload}})
	}
	if f.Team != "" {
		best.consider([]key{{labelKey, spec.TeamLabel, f.Team}})
	}
	if f.Selector != nil {
		best.consider(selectorAnchors(f.Selector, cost))
	}
	return best.keys
}

// selectorAnchors takes one requirement from each of the selector's alternatives.
func selectorAnchors(selector *spec.Selector, cost func(key) int) (keys []key) {
	for _, branch := range selector.Branches() {
		best := cheapest{cost: cost}
		for i := range branch {
			best.consider(requirementAnchors(&branch[i]))
		}
		if best.keys == nil {
			return nil
		}
		keys = append(keys, best.keys...)
	}
	return keys
}

func requirementAnchors(r *spec.Requirement) (keys []key) {
	switch {
	case r.Negated:
		return nil
	case r.Operator != spec.In:
		return []key{{kind: hasLabelKey, name: r.Key}}
	}
	for _, value := range r.Values {
		keys = append(keys, key{labelKey, r.Key, value})
	}
	return keys
}

// cheapest keeps the first set of keys that has the lowest total cost.
type cheapest struct {
	cost  func(key) int
	keys  []key
	total int
}

func (c *cheapest) consider(keys []key) {
	total := 0
	for _, k := range keys {
		total += c.cost(k)
	}
	if keys != nil && (c.keys == nil || total < c.total) {
		c.keys, c.total = keys, total
	}
}
