package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/berth/berth/internal/spec"
)

// ruleIndex answers the reverse of a selector: whose rules pick these labels? It files each distinct
// rule under anchors, at least one of which any match must carry: "key=value", "key", or "" for a
// rule that could match a workload with no labels.
type ruleIndex struct {
	filings  sortedSet[filing]
	holdings sortedSet[holding]
	covers   func(*Workload, spec.Rule) bool
}

// A rule's id is its description.
type filing struct {
	anchor, id string
	rule       spec.Rule
}

type holding struct {
	id     string
	holder *Workload
}

func isApart(_ *Workload, r spec.Rule) bool { return r.Kind == spec.ApartRule }

func wantsNeighbour(w *Workload, r spec.Rule) bool {
	return r.Kind == spec.NearRule && !r.Hard() && !w.Together(r)
}

func isHardRelation(_ *Workload, r spec.Rule) bool { return r.Kind != spec.HostRule && r.Hard() }

func newRuleIndex(covers func(*Workload, spec.Rule) bool) ruleIndex {
	return ruleIndex{
		covers: covers,
		filings: newSet(func(a, b filing) bool {
			return cmp.Or(strings.Compare(a.anchor, b.anchor), strings.Compare(a.id, b.id)) < 0
		}),
		holdings: newSet(func(a, b holding) bool {
			return cmp.Or(strings.Compare(a.id, b.id), cmp.Compare(a.holder.Serial, b.holder.Serial)) < 0
		}),
	}
}

func (x *ruleIndex) detach() {
	x.filings = forkSet(x.filings)
	x.holdings = forkSet(x.holdings)
}

// anchorChoices returns, for each requirement of a branch that can serve, its anchors.
func anchorChoices(branch []spec.Requirement) (choices [][]string) {
	for _, r := range branch {
		switch {
		case r.Negated:
		case r.Operator == spec.In:
			anchors := make([]string, len(r.Values))
			for i, value := range r.Values {
				anchors[i] = spec.Fold(r.Key + "=" + value)
			}
			choices = append(choices, anchors)
		default:
			choices = append(choices, []string{spec.Fold(r.Key)})
		}
	}
	if choices == nil {
		return [][]string{{""}}
	}
	return choices
}

// crowding counts the rules under some anchors, as far as a short look can tell.
func (x *ruleIndex) crowding(anchors []string) (count int) {
	const look = 16
	for _, anchor := range anchors {
		for range x.under(anchor) {
			if count++; count >= look {
				return look
			}
		}
	}
	return count
}

func (x *ruleIndex) under(anchor string) iter.Seq[filing] {
	return func(yield func(filing) bool) {
		ascend(x.filings, filing{anchor: anchor}, func(f filing) bool { return f.anchor == anchor && yield(f) })
	}
}

func (x *ruleIndex) holders(id string) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		ascend(x.holdings, holding{id, firstWorkload}, func(h holding) bool { return h.id == id && yield(h.holder) })
	}
}

func (x *ruleIndex) isHeld(id string) bool {
	for range x.holders(id) {
		return true
	}
	return false
}

// add files a new rule under its least crowded anchors, so that a term that many rules share, such
// as env=prod, does not bring them all up for every workload.
func (x *ruleIndex) add(w *Workload) {
	for _, r := range w.Spec.Rules {
		if !x.covers(w, r) {
			continue
		}
		id := r.String()
		if !x.isHeld(id) {
			for _, branch := range r.Selector.Branches() {
				for _, anchor := range slices.MinFunc(anchorChoices(branch), func(a, b []string) int { return x.crowding(a) - x.crowding(b) }) {
					x.filings.Set(filing{anchor, id, r})
				}
			}
		}
		x.holdings.Set(holding{id, w})
	}
}

func (x *ruleIndex) remove(w *Workload) {
	for _, r := range w.Spec.Rules {
		if !x.covers(w, r) {
			continue
		}
		id := r.String()
		if x.holdings.Delete(holding{id, w}); x.isHeld(id) {
			continue
		}
		for _, branch := range r.Selector.Branches() {
			for _, anchor := range slices.Concat(anchorChoices(branch)...) {
				x.filings.Delete(filing{anchor: anchor, id: id})
			}
		}
	}
}

// HeldRule is a rule that one or more workloads have.
type HeldRule struct {
	spec.Rule
	// ID is the rule's description.
	ID    string
	index *ruleIndex
}

// Holders yields the workloads that have the rule, oldest first.
func (h HeldRule) Holders() iter.Seq[*Workload] { return h.index.holders(h.ID) }

func (x *ruleIndex) picking(labels spec.Labels) (found []HeldRule) {
	if x.filings.Len() == 0 {
		return nil
	}
	anchors := []string{""}
	for _, l := range labels {
		anchors = append(anchors, spec.Fold(l.Key), spec.Fold(l.Key+"="+l.Value))
	}
	for _, anchor := range anchors {
		for f := range x.under(anchor) {
			if f.rule.Matches(labels) {
				found = append(found, HeldRule{f.rule, f.id, x})
			}
		}
	}
	slices.SortFunc(found, func(a, b HeldRule) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(found, func(a, b HeldRule) bool { return a.ID == b.ID })
}

// ApartRulesPicking returns the distinct apart rules, hard and soft, that pick a workload.
func (s *State) ApartRulesPicking(w *Workload) []HeldRule { return s.apartRules.picking(w.Visible) }

// NearRulesPicking returns the distinct hard near rules that a workload's placements can meet.
func (s *State) NearRulesPicking(w *Workload) []HeldRule { return s.nearRules.picking(w.Visible) }

// SoftNearRulesPicking is NearRulesPicking for the soft rules.
func (s *State) SoftNearRulesPicking(w *Workload) []HeldRule {
	return s.softNearRules.picking(w.Visible)
}
