package scheduler

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// PutWorkload stores a workload, unless that would change nothing. It may be called once for a name
// in each revision. Settle places its replicas.
func (p *Plan) PutWorkload(name, stack string, wanted *spec.Workload) {
	tx, st := p.tx, p.tx.State()
	tx.Fleet.Poll()
	w := &state.Workload{Name: name, Stack: stack, Spec: *wanted, Revision: tx.Number, SpecRevision: tx.Number}
	w.Derive()
	old := st.Workload(name)
	if old == nil {
		st.LastWorkload++
		w.Serial = st.LastWorkload
	} else {
		w.Serial, w.Gaps = old.Serial, old.Gaps
		if sameButForCount(old.Spec, w.Spec) {
			if old.Spec.Replicas == w.Spec.Replicas && old.Stack == stack {
				return
			}
			w.SpecRevision, w.Backoffs = old.SpecRevision, old.Backoffs
		}
		p.queue.Forget(old)
	}
	tx.SetWorkload(name, w, &txn.Reason{})
	tx.Request(name, old)
	tx.Wake(w)
	if old == nil {
		return
	}
	if old.Spec.Replicas != w.Spec.Replicas || old.Spec.PerHost != w.Spec.PerHost {
		p.resized = append(p.resized, old)
	}
	if w.SpecRevision != old.SpecRevision {
		p.updatePlacements(old, w)
	}
}

func sameButForCount(a, b spec.Workload) bool {
	a.Replicas = b.Replicas
	return reflect.DeepEqual(a, b)
}

// updatePlacements treats each placement as the old workload leaving and the new one arriving.
func (p *Plan) updatePlacements(old, w *state.Workload) {
	tx, why := p.tx, &txn.Reason{Message: "the workload changed"}
	placements := slices.Collect(tx.State().PlacementsOf(w.Name))
	for _, placement := range placements {
		amended := *placement
		amended.SpecRevision = w.SpecRevision
		tx.Amend(placement, amended, why)
		tx.ReviewHandover(placement, why)
		tx.Todo.Unchecked.Push(placement.ID)
		tx.NoteDeparture(old, tx.State().Host(placement.Host))
		tx.Todo.Arrived.Push(w)
	}
	for _, r := range w.Spec.Resources {
		p.growth += float64(r.Millis) * float64(len(placements))
	}
}

// DeleteWorkload ends a workload's placements and forgets it.
func (p *Plan) DeleteWorkload(name string, cause state.Cause, message string) {
	tx, why := p.tx, txn.Reason{Cause: cause, Message: message}
	for _, placement := range slices.Collect(tx.State().PlacementsOf(name)) {
		tx.End(placement, &why)
	}
	if displaced := tx.Displaced(name); len(displaced) > 0 {
		for _, d := range displaced {
			*d.Why = why
		}
		tx.SetDisplaced(name, nil)
	}
	if cause == state.Expired {
		tx.SetWorkload(name, nil, &why)
	} else {
		tx.SetWorkload(name, nil, &txn.Reason{})
	}
}

// Release removes one replica. Its workload shrinks by one, and goes with its last.
func (p *Plan) Release(placement *state.Placement) {
	message := fmt.Sprintf("placement %d was released", placement.ID)
	if p.tx.State().Workload(placement.Workload).Spec.Replicas == 1 {
		p.DeleteWorkload(placement.Workload, state.Released, message)
	} else {
		p.placer.Release(placement, &txn.Reason{Cause: state.Released, Message: message})
	}
}
