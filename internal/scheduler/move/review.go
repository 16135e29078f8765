package move

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// replica names one replica of a workload.
type replica struct {
	workload string
	number   int
}

func compareReplicas(a, b replica) int {
	return cmp.Or(cmp.Compare(a.workload, b.workload), a.number-b.number)
}

// ReviewHandovers ends the handovers that this revision has broken, or made pointless.
func (m *Mover) ReviewHandovers() {
	for !m.tx.Todo.Handovers.Empty() {
		latest, joints := map[replica]*txn.Reason{}, map[uint64]bool{}
		for _, review := range m.tx.Todo.Handovers.Take() {
			latest[replica{review.Placement.Workload, review.Placement.Replica}] = review.Why
			joints[review.Placement.Joint().ID] = true
		}
		var kept []*state.Placement
		var causes []state.Cause
		for _, r := range slices.SortedFunc(maps.Keys(latest), compareReplicas) {
			if leaving, why := m.review(r, latest[r]); leaving != nil {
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

// review settles one replica's handover. If that is called off, it returns the placement that was leaving, and why.
func (m *Mover) review(r replica, why *txn.Reason) (kept *state.Placement, because *txn.Reason) {
	tx, workload := m.tx, r.workload
	leaving, starting := tx.State().Handover(workload, r.number)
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
	case w.Spec.PerHost, w.Spec.Fixed:
		return &txn.Reason{Message: "the workload changed"}
	case leaving == nil:
		return nil
	case m.isDraining(starting.Host):
		return &m.drainRequest(starting.Host).why
	case cause == state.Drained && !m.leavesDrainingHost(leaving):
		return &txn.Reason{Message: "the drain of " + leaving.Host + " was cancelled"}
	case w.Pinned() && cause != state.Requested && starting.Host != leaving.Host,
		starting.Trial != nil && !w.Spec.StartsFirst(),
		starting.Trial == nil && w.Spec.Handover == 0 && !m.followsInJoint(leaving) && !leaving.Joint().Reported:
		return &txn.Reason{Message: "the workload changed"}
	}
	return nil
}
