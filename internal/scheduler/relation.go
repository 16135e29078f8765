package scheduler

import (
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// relation is a near or apart rule as it bears on one workload.
type relation struct {
	rule spec.Rule
	kind relationKind
	// others counts the placements to be near or apart from.
	others *tally
	// own counts the workload's replicas, if they are among the others.
	own *tally
}

type relationKind uint8

const (
	near     relationKind = iota
	together              // a near rule that picks its own workload
	apart
	repelled // another workload's apart rule that picks this one
)

func (s *Scheduler) relationsOf(w *state.Workload) []relation {
	var relations []relation
	for _, rule := range w.Spec.Rules {
		if rule.Kind == spec.HostRule {
			continue
		}
		r := relation{rule: rule, kind: apart}
		if rule.Matches(w.Visible) {
			r.own = s.ownTally(w, rule.By)
		}
		switch {
		case rule.Kind == spec.ApartRule:
			r.others = s.selectedTally(rule)
		case r.own == nil:
			r.kind, r.others = near, s.selectedTally(rule)
		default:
			r.kind, r.others = together, r.own
		}
		relations = append(relations, r)
	}
	for _, held := range s.st.ApartRulesPicking(w) {
		r := relation{rule: held.Rule, kind: repelled, others: s.holderTally(held)}
		if r.others.includes(w) {
			r.own = s.ownTally(w, held.By)
		}
		relations = append(relations, r)
	}
	return relations
}

// holds reports whether a replica on a host meets the relation. self is how many of the
// placements that the tallies count there are only copies: see checker.copies.
func (r *relation) holds(at slot, self int) bool {
	d := r.others.column.domainOf(at)
	if d == noDomain {
		return r.kind == repelled
	}
	neighbours := r.others.in(d)
	switch {
	case r.kind == near:
		return neighbours > 0
	case r.kind == together && r.rule.Hard():
		return neighbours == r.own.total
	case r.kind == together:
		return neighbours > self
	case r.own == nil:
		return neighbours == 0
	case r.kind == apart:
		return neighbours == self
	default: // the workload's own copy of the rule answers for its own replicas
		return neighbours == r.own.in(d)
	}
}

// holdsOnlyForNow reports whether the end of a handover could leave a replica on a host with no neighbour.
func (r *relation) holdsOnlyForNow(at slot) bool {
	return r.kind == near && len(r.others.halves) > 0 && r.others.lasting(r.others.column.domainOf(at)) == 0
}

// shifts reports whether placing a replica changes the relation for other hosts than its own.
func (r *relation) shifts() bool { return r.own != nil && r.kind != repelled && r.own.column != nil }
