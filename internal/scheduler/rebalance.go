package scheduler

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Rebalancing is one run that moves replicas, each at most once, for more soft weight or a strictly more
// even spread.
type Rebalancing struct {
	// Left is how many more replicas may move.
	Left int
	// Capped says that there may be more to gain than Left allowed.
	Capped bool
	// Moved are the placements that were moved, or are being handed over, less those taken along.
	Moved []uint64
}

// Rebalance goes over some workloads until none can gain.
func (s *Scheduler) Rebalance(workloads []*state.Workload, run *Rebalancing) {
	slices.SortFunc(workloads, state.PlacingOrder)
	for moves := -1; moves < len(run.Moved); { // the room that one leaves may serve another
		moves = len(run.Moved)
		for _, w := range workloads {
			s.rebalance(w, run)
		}
	}
}

// RebalanceOne moves a replica if it can gain, and returns what kept it back otherwise.
func (s *Scheduler) RebalanceOne(p *state.Placement, run *Rebalancing) api.BlockerCode {
	if run.Left == 0 || p.Unreachable {
		return api.BlockerNoFit
	}
	why := note{cause: state.Rebalanced, message: "it meets more soft rules or spreads better there"}
	m, issued := &motive{note: why, retries: maxHandoverRetries, most: run.Left}, s.st.LastPlacement
	code := s.relocate(p, m).code
	if code == "" {
		run.Left, run.Moved = run.Left-int(s.st.LastPlacement-issued), append(run.Moved, p.ID)
	}
	run.Capped = run.Capped || m.capped || run.Left == 0
	return code
}

// rebalance tries a workload's replicas, those in its fullest domains first.
func (s *Scheduler) rebalance(w *state.Workload, run *Rebalancing) {
	if run.Left == 0 || w.Spec.PerHost || w.Spec.MoveAfter == spec.Never {
		return
	}
	// Replicas that stand alike fare alike, unless a near or apart rule tells them apart.
	type stance struct{ group, missed, onHost int }
	sc := s.checker(w).scorer()
	related := len(sc.relations)+len(sc.softRelations)+len(s.st.SoftNearRulesPicking(w))+len(s.st.NearRulesPicking(w)) > 0
	groups, stuck := newGrouper(append(sc.spreadColumns(), sc.boundColumns()...)), map[stance]bool{}
	for p := range sc.mostDispensable() {
		if s.st.Placement(p.ID) != p || p.ID > s.rev.before.LastPlacement || p.Unreachable || s.isDraining(p.Host) {
			continue
		}
		c, at := s.checker(w), s.fleet.slots[p.Host]
		here := stance{groups.of(at), c.missedWhereItIs(at), c.onHost.around(at)}
		if stuck[here] || here.missed == 0 && len(sc.spread) == 0 && (here.onHost == 1 || !sc.countsOnHost) {
			continue
		}
		switch code := s.RebalanceOne(p, run); {
		case code == api.BlockerHandover, run.Left == 0:
			return
		case code == "":
			clear(stuck)
		default:
			stuck[here] = !related
		}
	}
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
		if d := holders.column.domainOf(from); d != noDomain && holders.in(d) > 0 && s.selectedTally(rule.Rule).lasting(d) == 0 {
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
