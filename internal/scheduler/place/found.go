package place

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// Record puts the one replica of a workload on the host where it was found, with no checks. It keeps a placement that is there.
func (pl Placer) Record(w *state.Workload) {
	tx, at := pl.tx, pl.tx.Fleet.Slot(w.Spec.FoundOn)
	for _, p := range slices.Collect(tx.State().PlacementsOf(w.Name)) {
		if p.Host == w.Spec.FoundOn {
			return
		}
		tx.Displace(p, txn.Reason{Message: "it was found on " + w.Spec.FoundOn}, false)
	}
	pl.Wanted(w).put(at)
	tx.Todo.Arrived.Push(w)
}
