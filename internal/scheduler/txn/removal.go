package txn

import (
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/state"
)

// Outage is what stopping a placement would leave of its workload.
type Outage struct{ Idle, Wanted int }

// OutageOf returns the Outage of a placement, which may be in the state or out of it, and whether maxUnavailable allows
// that. One that is known not to serve may always stop, so that a broken replica never blocks its own fix.
func (t *Txn) OutageOf(w *state.Workload, p *state.Placement) (o Outage, allowed bool) {
	if w.Spec.MaxUnavailable == nil || p.Unreachable || p.Urgency() <= state.Broken {
		return o, true
	}
	st := t.State()
	progress := st.Progress(w.Name)
	if o.Wanted = st.Wanted(w); w.Spec.PerHost {
		o.Wanted = progress.Placed - progress.Unreachable
	}
	if o.Idle = o.Wanted - progress.Serving; p.Serving() && st.Placement(p.ID) != nil {
		o.Idle++
	}
	return o, o.Idle <= *w.Spec.MaxUnavailable
}

// Dependent is a placement that needs a neighbour in its domain of a label.
type Dependent struct {
	*state.Placement
	By string
}

// DependentsOf returns the placements that a removed one leaves with no lasting neighbour.
func (t *Txn) DependentsOf(p *state.Placement) (dependents []Dependent) {
	f, st := t.Fleet, t.State()
	defer f.Tallies.DropSmallSince(f.Tallies.Count()) // or each step along a chain would update the tallies of all before it
	for _, held := range st.NearRulesMatching(st.Workload(p.Workload)) {
		holders, d := rule.Dependents(f, held, f.Slot(p.Host))
		if holders == nil {
			continue
		}
		t.Budget.CountSearch(holders, d)
		for q := range holders.Placements(d) {
			if st.Workload(q.Workload).NeedsNeighbour(held.Rule) {
				dependents = append(dependents, Dependent{q, held.By})
			}
		}
	}
	return dependents
}
