package state

import (
	"cmp"
	"iter"
	"strings"

	"github.com/berth/berth/internal/spec"
)

// labelIndex finds workloads by label. It holds keys and values case-folded, so that one index serves
// rules that ignore case and rules that do not. Its results are only candidates, to be matched exactly.
type labelIndex struct{ tree sortedSet[posting] }

// posting says that a workload has a label.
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

// postings yields a workload's entries in the index. To save memory it leaves out the name label when
// folding does not change the name, since State.Workload finds those.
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

// candidates yields every workload that meets a requirement, and perhaps others. The requirement must not
// be negated.
func (s *State) candidates(r spec.Requirement) iter.Seq[*Workload] {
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

// fewestCandidates returns the candidates of the branch's most selective requirement, judged by counting
// a sample of each. It returns nil if all the requirements are negated.
func (s *State) fewestCandidates(branch []spec.Requirement) (best iter.Seq[*Workload]) {
	const sampleLimit = 128
	fewest := sampleLimit + 1
	for _, r := range branch {
		if r.Negated {
			continue
		}
		candidates, count := s.candidates(r), 0
		for range candidates {
			count++
			if count == sampleLimit || len(branch) == 1 {
				break
			}
		}
		if count < fewest {
			best, fewest = candidates, count
		}
	}
	return best
}

// Matching yields, once each, the workloads that a rule's selector matches.
func (s *State) Matching(rule spec.Rule) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		seen := map[*Workload]bool{}
		for _, branch := range rule.Selector.Branches() {
			candidates := s.fewestCandidates(branch)
			scanAll := candidates == nil
			if scanAll {
				candidates = s.Workloads()
			}
			for w := range candidates {
				if !seen[w] && rule.Matches(w.Visible) {
					seen[w] = true
					if !yield(w) {
						return
					}
				}
			}
			if scanAll {
				return
			}
		}
	}
}
