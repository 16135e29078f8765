package txn

import (
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/state"
)

// NewPlacement returns a placement with the next id. It is not stored yet.
func (t *Txn) NewPlacement(w *state.Workload, replica int, at fleet.Slot) *state.Placement {
	return &state.Placement{
		ID: t.State().LastPlacement + 1, Workload: w.Name, Replica: replica, Host: t.Fleet.Host(at).Name,
		Since: t.Now, SpecRevision: w.SpecRevision,
	}
}

// Replace gives the replica of a placement that has been removed a new placement on a host.
func (t *Txn) Replace(w *state.Workload, old *state.Placement, at fleet.Slot) *state.Placement {
	p := t.NewPlacement(w, old.Replica, at)
	p.Former = old.IDsSoFar()
	t.AddSuccessor(p, old.ID, nil)
	return p
}

// End removes a placement, and notes whom that may help or hurt.
func (t *Txn) End(p *state.Placement, why *Reason) {
	t.Remove(p, why)
	if p.Joint().ID != 0 { // the others may have been waiting for this one
		t.ReviewHandover(p, why)
	}
	t.NoteDeparture(t.State().Workload(p.Workload), t.State().Host(p.Host))
}

// EndReplica ends a placement, and the other half of its handover if it is in one.
func (t *Txn) EndReplica(p *state.Placement, why *Reason) {
	if p.Handover == nil {
		t.End(p, why)
		return
	}
	leaving, starting := t.Handover(p.Workload)
	t.End(starting, why)
	t.End(leaving, why)
}

// NoteDeparture notes that a workload has left a host, which may help some workloads and hurt others.
func (t *Txn) NoteDeparture(w *state.Workload, from *state.Host) {
	t.Todo.Departures.Push(rule.Departure{Workload: w, Host: from})
	t.Todo.Departed.Push(w)
	t.Todo.Freed.Push(from.Name)
}

// Handover returns the placements of a workload's handover. Within a revision, either may be missing.
func (t *Txn) Handover(workload string) (leaving, starting *state.Placement) {
	st := t.State()
	progress := st.Progress(workload)
	if progress.Leaving+progress.Starting == 0 {
		return nil, nil
	}
	return st.Placement(progress.Leaving), st.Placement(progress.Starting)
}

// ReviewHandover has a placement's handover looked at before the revision ends, if it is in one.
func (t *Txn) ReviewHandover(p *state.Placement, why *Reason) {
	if p.Handover != nil {
		t.Todo.Handovers.Push(HandoverReview{p, why})
	}
}

// WithoutHandover returns a placement as it is outside a handover.
func WithoutHandover(p *state.Placement) state.Placement {
	plain := *p
	plain.Handover = nil
	return plain
}

// HostLost returns the reason for leaving a host that is lost.
func (t *Txn) HostLost(host string) *Reason {
	since := rule.FormatTime(t.State().Host(host).Since)
	return &Reason{Cause: state.HostWasLost, Message: host + " stopped sending heartbeats, and was marked lost at " + since}
}
