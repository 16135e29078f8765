package scheduler

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Rebalancing says what a run of Rebalance did.
type Rebalancing struct {
	Considered, Moves int
	// Moved are the workloads that had a replica to move, and Waiting those that have a handover in
	// flight, and so may have more.
	Moved, Waiting []string
}

// Rebalance moves replicas of some workloads, each at most once, for more soft weight or a strictly more
// even spread, until none can gain or it has made the most moves allowed.
func (s *Scheduler) Rebalance(workloads []*state.Workload, most int) (done Rebalancing) {
	slices.SortFunc(workloads, state.PlacingOrder)
	done.Considered = len(workloads)
	moved := map[string]bool{}
	for again := true; again; {
		again = false
		for _, w := range workloads {
			if moves := s.rebalance(w, most-done.Moves); moves > 0 {
				done.Moves, moved[w.Name], again = done.Moves+moves, true, true // the room that it left may serve another
			}
		}
	}
	for _, w := range workloads {
		if moved[w.Name] {
			done.Moved = append(done.Moved, w.Name)
		}
		if s.st.Progress(w.Name).Starting != 0 {
			done.Waiting = append(done.Waiting, w.Name)
		}
	}
	return done
}

// rebalance tries a workload's replicas, those in its fullest domains first.
func (s *Scheduler) rebalance(w *state.Workload, most int) (moves int) {
	if most == 0 || w.Spec.PerHost || w.Spec.MoveAfter == spec.Never {
		return 0
	}
	// Replicas that stand alike fare alike, unless a near or apart rule tells them apart.
	type stance struct{ group, missed, onHost int }
	sc := s.checker(w).scorer()
	related := len(sc.relations)+len(sc.softRelations)+len(s.st.SoftNearRulesPicking(w))+len(s.st.NearRulesPicking(w)) > 0
	groups, stuck := newGrouper(append(sc.spreadColumns(), sc.boundColumns()...)), map[stance]bool{}
	m := &motive{note: note{cause: state.Rebalanced, message: "it meets more soft rules or spreads better there"}, retries: maxHandoverRetries}
	for p := range sc.mostDispensable() {
		if s.st.Placement(p.ID) != p || p.ID > s.rev.before.LastPlacement || p.Unreachable || s.isDraining(p.Host) {
			continue
		}
		c, at := s.checker(w), s.fleet.slots[p.Host]
		here := stance{groups.of(at), c.missedWhereItIs(at), c.onHost.around(at)}
		if stuck[here] || here.missed == 0 && len(sc.spread) == 0 && (here.onHost == 1 || !sc.countsOnHost) {
			continue
		}
		switch s.relocate(p, m).code {
		case "":
			if clear(stuck); moves+1 == most {
				return most
			}
			moves++
		case api.BlockerHandover:
			return moves
		default:
			stuck[here] = !related
		}
	}
	return moves
}

// improves reports whether a lifted replica is better off on one host than on another. Load does not count.
func (sc *scorer) improves(from, to slot) bool {
	a, b := sc.candidate(from), sc.candidate(to)
	a.load, a.rank = b.load, b.rank
	return sc.compare(&b, &a) < 0
}

// spareOthers takes out the hosts where a lifted replica would cost another replica a soft rule.
func (sc *scorer) spareOthers(hosts bitset, from slot) {
	s := sc.s
	for _, rule := range s.st.SoftNearRulesPicking(sc.w) {
		holders := s.holderTally(rule)
		if d := holders.column.domainOf(from); d != noDomain && holders.in(d) > 0 && s.firstResident(s.selectedTally(rule.Rule), d, isSteady) == nil {
			hosts.intersect(s.fleet.domainOf(rule.By, from))
		}
	}
	for _, r := range sc.softRelations {
		byLabel := r.others.column
		switch d := byLabel.domainOf(from); {
		case r.kind == together && d != noDomain && r.own.in(d) == 1:
			hosts.intersect(s.fleet.domainOf(r.rule.By, from))
		case r.kind == repelled:
			for at := range hosts.all() {
				other := byLabel.domainOf(at)
				hosts.set(at, other == d || other == noDomain || r.others.in(other) == 0)
			}
		}
	}
}

// balance has, for each of some placements, the soft weight that it misses and then how uneven its
// workload is at each level of its spread. Lower is better.
type balance [][]int

func (s *Scheduler) balanceOf(placements []*state.Placement) (b balance) {
	for _, p := range placements {
		sc := s.checker(s.st.Workload(p.Workload)).scorer()
		figures := []int{sc.missedWhereItIs(s.fleet.slots[p.Host])}
		for _, t := range sc.spread {
			figures = append(figures, t.unevenness())
		}
		if sc.countsOnHost {
			figures = append(figures, sc.onHost.unevenness())
		}
		b = append(b, figures)
	}
	return b
}

func (t *tally) unevenness() (squares int) {
	for _, n := range t.counts {
		squares += n * n
	}
	return squares
}

// betters reports whether the first placement has gained, and no other has lost.
func (b balance) betters(before balance) bool {
	for i := range b {
		if order := slices.Compare(b[i], before[i]); order > 0 || order == 0 && i == 0 {
			return false
		}
	}
	return true
}
