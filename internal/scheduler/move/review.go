package move

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// ReviewHandovers ends the handovers that this revision has broken, or made pointless.
func (m *Mover) ReviewHandovers() {
	for !m.tx.Todo.Handovers.Empty() {
		latest, joints := map[string]*txn.Reason{}, map[uint64]bool{}
		for _, review := range m.tx.Todo.Handovers.Take() {
			latest[review.Placement.Workload] = review.Why
			joints[review.Placement.Joint().ID] = true
		}
		var kept []*state.Placement
		var causes []state.Cause
		for _, workload := range slices.Sorted(maps.Keys(latest)) {
			if leaving, why := m.review(workload, latest[workload]); leaving != nil {
				kept, causes = append(kept, leaving), append(causes, why.Cause)
			}
		}
		// Joints come last, when every handover has both its placements again, or has ended.
		for i, leaving := range kept {
			m.cancelJoint(leaving, causes[i])
		}
		for _, joint := range slices.Sorted(maps.Keys(joints)) {
			m.finishJointIfReady(joint)
		}
	}
}

// review settles one workload's handover. If that is called off, it returns the placement that was leaving, and why.
func (m *Mover) review(workload string, why *txn.Reason) (kept *state.Placement, because *txn.Reason) {
	tx := m.tx
	leaving, starting := tx.Handover(workload)
	if cancelled := m.reasonToCancel(leaving, starting); cancelled != nil {
		tx.End(starting, cancelled)
		starting, why = nil, cancelled
	}
	switch {
	case starting == nil && leaving != nil:
		m.keep(leaving, &txn.Reason{Cause: why.Cause, Message: successorRemoved})
		return leaving, why
	case starting != nil && leaving == nil: // the successor is the displaced replica's new placement
		displaced := tx.Displaced(workload)
		i := slices.IndexFunc(displaced, func(d txn.Displaced) bool { return d.Placement.Replica == starting.Replica })
		displaced[i].Why.Evicted = false
		m.promote(starting, displaced[i].Placement, displaced[i].Why)
		tx.SetDisplaced(workload, slices.Concat(displaced[:i], displaced[i+1:]))
	case starting != nil && leaving.Unreachable:
		m.finish(pair{leaving, starting}, tx.HostLost(leaving.Host))
	}
	return nil, nil
}

const successorRemoved = "it stays, since its successor was removed"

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
	case cause == state.Drained && !m.leavesDrainingHost(leaving):
		return &txn.Reason{Message: "the drain of " + leaving.Host + " was cancelled"}
	case w.Spec.Handover == 0 && !m.followsInJoint(leaving), w.Pinned() && cause != state.Requested:
		return &txn.Reason{Message: "the workload changed"}
	}
	return nil
}
