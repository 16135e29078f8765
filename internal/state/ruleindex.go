package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/berth/berth/internal/spec"
)

// ruleIndex answers the reverse of a selector: whose rules pick these labels? It files each rule
// under anchors, at least one of which any match must carry: "key=value", "key", or "" for a rule
// that could match a workload with no labels.
type ruleIndex struct {
	tree   btree.BTreeG[filing]
	covers func(*Workload, spec.Rule) bool
}

type filing struct {
	anchor string
	id     string // the rule's description
	holder *Workload
	rule   *spec.Rule
}

func isApart(_ *Workload, r spec.Rule) bool { return r.Kind == spec.ApartRule }

func needsNeighbour(w *Workload, r spec.Rule) bool {
	return r.Kind == spec.NearRule && r.Hard() && !w.Together(r)
}

func isHardRelation(_ *Workload, r spec.Rule) bool { return r.Kind != spec.HostRule && r.Hard() }

func newRuleIndex(covers func(*Workload, spec.Rule) bool) ruleIndex {
	return ruleIndex{covers: covers, tree: newTree(func(a, b filing) bool {
		if order := cmp.Or(strings.Compare(a.anchor, b.anchor), strings.Compare(a.id, b.id)); order != 0 {
			return order < 0
		}
		return a.holder.Serial < b.holder.Serial
	})}
}

func anchorsOf(selector *spec.Selector) []string {
	var anchors []string
	for _, branch := range selector.Branches() {
		// People write the general before the specific, so the last requirement is the best guess.
		best := []string{""}
		byValue := false
		for _, r := range branch {
			if r.Negated {
				continue
			}
			if r.Operator == spec.In {
				best, byValue = nil, true
				for _, value := range r.Values {
					best = append(best, spec.Fold(r.Key+"="+value))
				}
			} else if !byValue {
				best = []string{spec.Fold(r.Key)}
			}
		}
		anchors = append(anchors, best...)
	}
	return anchors
}

func (x *ruleIndex) filings(w *Workload) (filings []filing) {
	for i, r := range w.Spec.Rules {
		if x.covers(w, r) {
			id := r.String()
			for _, anchor := range anchorsOf(r.Selector) {
				filings = append(filings, filing{anchor, id, w, &w.Spec.Rules[i]})
			}
		}
	}
	return filings
}

func (x *ruleIndex) add(w *Workload) {
	for _, f := range x.filings(w) {
		x.tree.Set(f)
	}
}

func (x *ruleIndex) remove(w *Workload) {
	for _, f := range x.filings(w) {
		x.tree.Delete(f)
	}
}

// HeldRule is a rule that one or more workloads have.
type HeldRule struct {
	spec.Rule
	index      *ruleIndex
	anchor, id string
}

// Holders yields the workloads that have the rule, oldest first.
func (h HeldRule) Holders() iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		h.index.tree.Ascend(filing{anchor: h.anchor, id: h.id, holder: firstWorkload}, func(f filing) bool {
			return f.anchor == h.anchor && f.id == h.id && yield(f.holder)
		})
	}
}

func (x *ruleIndex) picking(labels spec.Labels) []HeldRule {
	if x.tree.Len() == 0 {
		return nil
	}
	found := x.appendPicking(nil, "", labels)
	for _, l := range labels {
		found = x.appendPicking(found, spec.Fold(l.Key), labels)
		found = x.appendPicking(found, spec.Fold(l.Key+"="+l.Value), labels)
	}
	slices.SortStableFunc(found, func(a, b HeldRule) int { return strings.Compare(a.id, b.id) })
	return slices.CompactFunc(found, func(a, b HeldRule) bool { return a.id == b.id })
}

// appendPicking visits each distinct rule under an anchor, and seeks past its other holders.
func (x *ruleIndex) appendPicking(found []HeldRule, anchor string, labels spec.Labels) []HeldRule {
	lastWorkload := &Workload{Serial: 1<<64 - 1}
	for at := (filing{anchor: anchor, holder: firstWorkload}); ; at.holder = lastWorkload {
		more := false
		x.tree.Ascend(at, func(f filing) bool {
			at, more = f, f.anchor == anchor
			return false
		})
		if !more {
			return found
		}
		if at.rule.Matches(labels) {
			found = append(found, HeldRule{*at.rule, x, anchor, at.id})
		}
	}
}

// ApartRulesPicking returns the distinct apart rules, hard and soft, that pick a workload.
func (s *State) ApartRulesPicking(w *Workload) []HeldRule { return s.apartRules.picking(w.Visible) }

// NearRulesPicking returns the distinct hard near rules that a workload's placements can meet.
func (s *State) NearRulesPicking(w *Workload) []HeldRule { return s.nearRules.picking(w.Visible) }

// WaitingRulesPicking returns the distinct hard near and apart rules of Waiting workloads that pick
// a workload.
func (s *State) WaitingRulesPicking(w *Workload) []HeldRule { return s.waitingRules.picking(w.Visible) }
