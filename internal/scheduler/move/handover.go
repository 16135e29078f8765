package move

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// In a handover a replica has two placements, one leaving and one starting. Both hold their resources and
// bind every other replica, so either can be dropped and leave the rest legal. They do not count against
// each other.

// startHandover puts back a placement that has been stopped, beside a successor on another host.
func (m *Mover) startHandover(p *state.Placement, to fleet.Slot, req *request) {
	tx, w, cause := m.tx, m.workloadOf(p), req.why.Cause
	leaving, starting := *p, tx.NewPlacement(w, p.Replica, to)
	leaving.Handover = &state.Handover{Cause: cause}
	starting.Handover = &state.Handover{Starting: true, Cause: cause, Retries: req.retries}
	tx.Add(&leaving, &req.why)
	tx.Add(starting, &txn.Reason{Cause: cause, Message: fmt.Sprintf("it takes over from placement %d on %s once it is ready", p.ID, p.Host)})
	tx.WakeAt(w.Name, m.deadline(w, starting))
}

// deadline is when a starting placement must have been reported ready. A new leader allows a little
// more, since the report may have been waiting for one.
func (m *Mover) deadline(w *state.Workload, starting *state.Placement) int64 {
	const grace = 10 * time.Second
	return max(starting.Since+w.Spec.Handover.Milliseconds(), m.memory.firstRevisionAt+min(w.Spec.Handover, grace).Milliseconds())
}

// Ready ends the handover that a placement is starting in.
func (m *Mover) Ready(starting *state.Placement) {
	leaving, _ := m.tx.Handover(starting.Workload)
	why := &txn.Reason{Cause: starting.Handover.Cause, Message: "its successor was reported ready"}
	m.tx.End(leaving, why)
	m.promote(starting, leaving, why)
}

// promote makes a starting placement the successor of one that has been removed.
func (m *Mover) promote(starting, left *state.Placement, why *txn.Reason) {
	active := txn.WithoutHandover(starting)
	active.Former = left.Lineage()
	m.tx.Remove(starting, nil)
	m.tx.AddSuccessor(&active, left.ID, why)
	m.tx.Todo.Arrived.Push(m.workloadOf(starting)) // it can now serve as a neighbour
}

// keep makes a leaving placement active again.
func (m *Mover) keep(leaving *state.Placement, why *txn.Reason) {
	m.tx.Amend(leaving, txn.WithoutHandover(leaving), why)
	m.tx.Todo.Arrived.Push(m.workloadOf(leaving))
}

// Expire ends a workload's back-offs and its handover if their time has run out, and sets an alarm for
// those that have time left.
func (m *Mover) Expire(w *state.Workload) {
	endBackoffs(m.tx, w)
	switch _, starting := m.tx.Handover(w.Name); {
	case starting == nil:
	case m.deadline(w, starting) > m.tx.Now:
		m.tx.WakeAt(w.Name, m.deadline(w, starting))
	default:
		m.failHandover(w.Name, w.Spec.Handover, fmt.Sprintf("it was not reported ready within %s", w.Spec.Handover))
	}
}

// Fail takes note that a placement cannot run on its host, and has its replica tried elsewhere.
func (m *Mover) Fail(p *state.Placement, message string) {
	if p.Starting() {
		m.failHandover(p.Workload, 0, message)
		return
	}
	backOff(m.tx, p.Workload, p.Host, 0)
	m.tx.Displace(p, txn.Reason{Cause: state.Failed, Message: message}, false)
}

// failHandover drops the successor, and tries another host. A drain does that by itself.
func (m *Mover) failHandover(workload string, waited time.Duration, message string) {
	leaving, starting := m.tx.Handover(workload)
	backOff(m.tx, workload, starting.Host, waited)
	m.tx.End(starting, &txn.Reason{Cause: state.Failed, Message: message})
	m.keep(leaving, &txn.Reason{Cause: state.Failed, Message: "it stays, since its successor failed"})
	if h := starting.Handover; h.Retries > 0 {
		retry := &request{why: txn.Reason{Cause: h.Cause, Message: "its last successor failed"}, retries: h.Retries - 1}
		m.relocate(m.tx.State().Placement(leaving.ID), retry)
	}
}

// ReviewHandovers ends the handovers that this revision has broken, or made pointless.
func (m *Mover) ReviewHandovers() {
	if m.tx.Todo.Handovers.Empty() {
		return
	}
	latest := map[string]*txn.Reason{}
	for _, review := range m.tx.Todo.Handovers.Take() {
		latest[review.Placement.Workload] = review.Why
	}
	for _, workload := range slices.Sorted(maps.Keys(latest)) {
		m.review(workload, latest[workload])
	}
}

func (m *Mover) review(workload string, why *txn.Reason) {
	tx := m.tx
	leaving, starting := tx.Handover(workload)
	if cancelled := m.reasonToCancel(leaving, starting); cancelled != nil {
		tx.End(starting, cancelled)
		starting, why = nil, cancelled
	}
	switch {
	case starting == nil && leaving != nil:
		m.keep(leaving, &txn.Reason{Cause: why.Cause, Message: "it stays, since its successor was removed"})
	case starting != nil && leaving == nil: // the successor is the displaced replica's new placement
		displaced := tx.Displaced(workload)
		i := slices.IndexFunc(displaced, func(d txn.Displaced) bool { return d.Placement.Replica == starting.Replica })
		displaced[i].Why.Evicted = false
		m.promote(starting, displaced[i].Placement, displaced[i].Why)
		tx.SetDisplaced(workload, slices.Concat(displaced[:i], displaced[i+1:]))
	case starting != nil && leaving.Unreachable:
		why = tx.HostLost(leaving.Host)
		tx.End(leaving, why)
		m.promote(starting, leaving, why)
	}
}

func (m *Mover) reasonToCancel(leaving, starting *state.Placement) *txn.Reason {
	if starting == nil {
		return nil
	}
	switch w, cause := m.workloadOf(starting), starting.Handover.Cause; {
	case starting.Unreachable:
		return m.tx.HostLost(starting.Host)
	case w.Spec.PerHost:
		return &txn.Reason{Message: "the workload changed"}
	case leaving == nil:
		return nil
	case m.isDraining(starting.Host):
		return &drainRequest(starting.Host).why
	case cause == state.Drained && !m.isDraining(leaving.Host):
		return &txn.Reason{Message: "the drain of " + leaving.Host + " was cancelled"}
	case w.Spec.Handover == 0, w.Pinned() && cause != state.Requested:
		return &txn.Reason{Message: "the workload changed"}
	}
	return nil
}
