package state

import (
	"cmp"
	"iter"
	"strings"

	"github.com/berth/berth/internal/spec"
)

// labelIndex finds workloads by label. It holds keys and values folded, so that one index serves
// rules that ignore case and rules that do not; whatever it finds is then matched exactly.
type labelIndex struct{ tree sortedSet[posting] }

type posting struct {
	key, value string
	workload   *Workload
}

// firstWorkload sorts before every stored one.
var firstWorkload = &Workload{}

func lessPosting(a, b posting) bool {
	if order := cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value)); order != 0 {
		return order < 0
	}
	return a.workload.Serial < b.workload.Serial
}

// postings leaves out a name that is its own folding, which the tree of workloads finds.
func postings(w *Workload) iter.Seq[posting] {
	return func(yield func(posting) bool) {
		for _, l := range w.Visible {
			p := posting{spec.Fold(l.Key), spec.Fold(l.Value), w}
			if (p.key != spec.WorkloadLabel || p.value != w.Name) && !yield(p) {
				return
			}
		}
	}
}

func (x *labelIndex) add(w *Workload) {
	for p := range postings(w) {
		x.tree.Set(p)
	}
}

func (x *labelIndex) remove(w *Workload) {
	for p := range postings(w) {
		x.tree.Delete(p)
	}
}

// carriers yields at least the workloads that meet a requirement that is not negated.
func (s *State) carriers(r spec.Requirement) iter.Seq[*Workload] {
	x, key := &s.labels, spec.Fold(r.Key)
	if key == spec.WorkloadLabel && r.Operator != spec.In {
		return s.Workloads()
	}
	return func(yield func(*Workload) bool) {
		if r.Operator != spec.In {
			ascend(x.tree, posting{key, "", firstWorkload}, func(p posting) bool { return p.key == key && yield(p.workload) })
			return
		}
		more := true
		for i := 0; more && i < len(r.Values); i++ {
			value := spec.Fold(r.Values[i])
			if key == spec.WorkloadLabel && s.Workload(value) != nil && !yield(s.Workload(value)) {
				return
			}
			ascend(x.tree, posting{key, value, firstWorkload}, func(p posting) bool {
				if p.key != key || p.value != value {
					return false
				}
				more = yield(p.workload)
				return more
			})
		}
	}
}

// narrowest returns the carriers of the branch's rarest requirement, as far as a short look can
// tell, or nil if all its requirements are negated.
func (s *State) narrowest(branch []spec.Requirement) (best iter.Seq[*Workload]) {
	const look = 128
	fewest := look + 1
	for _, r := range branch {
		if r.Negated {
			continue
		}
		carriers, count := s.carriers(r), 0
		for range carriers {
			if count++; count == look || len(branch) == 1 {
				break
			}
		}
		if count < fewest {
			best, fewest = carriers, count
		}
	}
	return best
}

// Matching yields, once each, the workloads that a rule's selector picks.
func (s *State) Matching(rule spec.Rule) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		seen := map[*Workload]bool{}
		for _, branch := range rule.Selector.Branches() {
			candidates := s.narrowest(branch)
			everyOne := candidates == nil
			if everyOne {
				candidates = s.Workloads()
			}
			for w := range candidates {
				if !seen[w] && rule.Matches(w.Visible) {
					if seen[w] = true; !yield(w) {
						return
					}
				}
			}
			if everyOne {
				return
			}
		}
	}
}
