package scheduler

import (
	"iter"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

const (
	maxKeptTallies = 32
	filterWords    = 64
)

// tally counts, in each domain, the placements of some set of workloads. Every change to a
// placement updates the live tallies, so a checker's answers follow its own placements.
type tally struct {
	id       tallyID
	column   *column
	occupied [filterWords]uint64 // a filter, which spares the map a lookup for most domains
	counts   map[domain]int
	total    int
	// halves counts the placements of each handover, and lone the handovers with just one, in each domain.
	halves map[half]int
	lone   map[domain]int

	picks      func(*state.Workload) bool
	lastAsked  *state.Workload
	lastPicked bool
}

type half struct {
	workload string
	in       domain
}

type tallyID struct {
	population population
	text       string
	by         string
}

type population uint8

const (
	oneWorkload population = iota
	selected
	selectedIgnoringCase
	ruleHolders
)

func (t *tally) in(d domain) int {
	if t.occupied[d>>6&(filterWords-1)]&(1<<(d&63)) == 0 {
		return 0
	}
	return t.counts[d]
}

// around counts the placements in a host's domain.
func (t *tally) around(at slot) int { return t.in(t.column.domainOf(at)) }

func (t *tally) includes(w *state.Workload) bool {
	if w != t.lastAsked {
		t.lastAsked, t.lastPicked = w, t.picks(w)
	}
	return t.lastPicked
}

// lasting counts the placements in a domain, less those that the end of a handover may take out of it.
func (t *tally) lasting(d domain) int { return t.in(d) - t.lone[d] }

func (t *tally) add(p *state.Placement, at slot, n int) {
	d := t.column.domainOf(at)
	t.counts[d] += n
	t.total += n
	if t.occupied[d>>6&(filterWords-1)] |= 1 << (d & 63); p.Handover == nil {
		return
	}
	if t.halves == nil {
		t.halves, t.lone = map[half]int{}, map[domain]int{}
	}
	key := half{p.Workload, d}
	before := t.halves[key]
	if t.halves[key] += n; before+n == 0 {
		delete(t.halves, key)
	}
	t.lone[d] += (before+n)%2 - before%2
}

func (s *Scheduler) count(w *state.Workload, p *state.Placement, at slot, n int) {
	for _, t := range s.tallies {
		if t.includes(w) {
			t.add(p, at, n)
		}
	}
}

// ownTally counts a workload's own placements.
func (s *Scheduler) ownTally(w *state.Workload, by string) *tally {
	name := w.Name
	return s.tally(tallyID{oneWorkload, name, by}, slices.Values([]*state.Workload{w}),
		func(other *state.Workload) bool { return other.Name == name })
}

// selectedTally counts the placements that a rule's selector picks.
func (s *Scheduler) selectedTally(rule spec.Rule) *tally {
	id := tallyID{selected, rule.Selector.String(), rule.By}
	if rule.IgnoreCase {
		id.population = selectedIgnoringCase
	}
	return s.tally(id, s.st.Matching(rule), func(w *state.Workload) bool { return rule.Matches(w.Visible) })
}

// holderTally counts the placements of the workloads that have a rule.
func (s *Scheduler) holderTally(held state.HeldRule) *tally {
	rule := held.Rule
	return s.tally(tallyID{ruleHolders, held.ID, rule.By}, held.Holders(),
		func(w *state.Workload) bool { return slices.ContainsFunc(w.Spec.Rules, rule.Equal) })
}

func (s *Scheduler) tally(id tallyID, members iter.Seq[*state.Workload], picks func(*state.Workload) bool) *tally {
	if t := s.talliesByID[id]; t != nil {
		return t
	}
	t := &tally{id: id, column: s.fleet.domainColumn(id.by), counts: map[domain]int{}, picks: picks}
	for w := range members {
		for p := range s.st.PlacementsOf(w.Name) {
			t.add(p, s.fleet.slots[p.Host], 1)
		}
	}
	s.tallies, s.talliesByID[id] = append(s.tallies, t), t
	return t
}

// residents yields the placements that a tally counts in one domain, by host name.
func (s *Scheduler) residents(t *tally, d domain) iter.Seq[*state.Placement] {
	return func(yield func(*state.Placement) bool) {
		ranks := s.fleet.rankColumn()
		for _, at := range slices.SortedFunc(slices.Values(t.column.membersOf(d)), func(a, b slot) int { return int(ranks[a] - ranks[b]) }) {
			for p := range s.st.PlacementsOn(s.fleet.hosts[at].Name) {
				if t.includes(s.st.Workload(p.Workload)) && !yield(p) {
					return
				}
			}
		}
	}
}

// trimCaches holds the tallies and columns to their bounds. It ends the current checker's use.
func (s *Scheduler) trimCaches() {
	s.current = nil
	s.tallies = slices.DeleteFunc(s.tallies, func(t *tally) bool { return t.total < s.tuning.keptTallySize })
	if extra := len(s.tallies) - maxKeptTallies; extra > 0 {
		s.tallies = slices.Delete(s.tallies, 0, extra)
	}
	if len(s.fleet.columns) > s.tuning.maxColumns {
		clear(s.fleet.columns)
		s.tallies = nil
	}
	if len(s.tallies) != len(s.talliesByID) {
		if len(s.talliesByID) > 2*maxKeptTallies { // clearing a map costs as much as it ever held
			s.talliesByID = map[tallyID]*tally{}
		}
		clear(s.talliesByID)
		for _, t := range s.tallies {
			s.talliesByID[t.id] = t
		}
	}
	if len(s.fleet.free) > s.tuning.maxColumns {
		clear(s.fleet.free)
	}
}
