package move

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// In a handover a replica has two placements, one leaving and one starting. Both hold their resources and
// bind every other replica, so either can be dropped and leave the rest legal. They do not count against
// each other.

// pair is the two placements of a replica that is being handed over.
type pair struct{ leaving, starting *state.Placement }

// startHandover puts back a placement that has been stopped, beside a successor on another host.
func (m *Mover) startHandover(p *state.Placement, to fleet.Slot, why *txn.Reason, retries int, joint state.Joint) pair {
	tx, w := m.tx, m.workloadOf(p)
	leaving, starting := *p, tx.NewPlacement(w, p.Replica, to)
	leaving.Handover = state.Leaving(why.Cause, joint)
	starting.Handover = &state.Handover{Starting: true, Cause: why.Cause, Retries: retries}
	once := "it is ready"
	if joint.ID != 0 {
		once = "the replicas that move together are ready"
	}
	tx.Add(&leaving, why)
	tx.Add(starting, &txn.Reason{Cause: why.Cause, Message: fmt.Sprintf("it takes over from placement %d on %s once %s", p.ID, p.Host, once)})
	tx.Todo.Arrived.Push(w)
	if w.Spec.Handover > 0 {
		tx.WakeAt(w.Name, m.deadline(w, starting))
	}
	return pair{&leaving, starting}
}

// deadline is when a starting placement must have been reported ready. A new leader allows a little
// more, since the report may have been waiting for one.
func (m *Mover) deadline(w *state.Workload, starting *state.Placement) int64 {
	const grace = 10 * time.Second
	return max(starting.Since+w.Spec.Handover.Milliseconds(), m.memory.firstRevisionAt+min(w.Spec.Handover, grace).Milliseconds())
}

// Ready takes note that a starting placement is ready, which ends its handover unless that is part of a
// joint one that waits for others.
func (m *Mover) Ready(starting *state.Placement) {
	leaving, _ := m.tx.Handover(starting.Workload)
	if joint := leaving.Joint(); joint.ID != 0 {
		m.reportInJoint(pair{leaving, starting})
		m.finishJointIfReady(joint.ID)
		return
	}
	m.finish(pair{leaving, starting}, &txn.Reason{Cause: starting.Handover.Cause, Message: successorReady})
}

const successorReady = "its successor was reported ready"

// finish ends a handover in favour of the successor.
func (m *Mover) finish(h pair, why *txn.Reason) {
	m.tx.End(h.leaving, why)
	m.promote(h.starting, h.leaving, why)
}

// promote makes a starting placement the successor of one that has been removed.
func (m *Mover) promote(starting, left *state.Placement, why *txn.Reason) {
	active := txn.WithoutHandover(starting)
	active.Former = left.IDsSoFar()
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
	switch leaving, starting := m.tx.Handover(w.Name); {
	case starting == nil:
	case !m.awaitsReport(pair{leaving, starting}):
		m.finishJointIfReady(leaving.Joint().ID) // a leader of the first release may have ended the others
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
	first := pair{leaving, starting}
	if members := m.jointMembers(leaving.Joint().ID); len(members) > 0 {
		first = members[0] // the one that was asked to move
	}
	m.tx.End(starting, &txn.Reason{Cause: state.Failed, Message: message})
	m.keep(leaving, &txn.Reason{Cause: state.Failed, Message: "it stays, since its successor failed"})
	m.cancelJoint(leaving, state.Failed)
	if h := first.starting.Handover; h.Retries > 0 {
		retry := &request{why: txn.Reason{Cause: h.Cause, Message: "its last successor failed"}, retries: h.Retries - 1}
		m.relocate(m.tx.State().Placement(first.leaving.ID), retry)
	}
}
