package place

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/state"
)

// evacuate moves the replicas on lost hosts that have somewhere to go. It tries them all at once,
// which costs one pass and lets replicas that must be together move. If only some fit, it tries that
// many, and then one by one, so that those that stay are counted against those that go.
func (pl Placer) evacuate(w *state.Workload) {
	if w.Pinned() || pl.tx.State().Progress(w.Name).Unreachable == 0 {
		return
	}
	byVersion := map[uint64][]*state.Placement{}
	for _, p := range pl.dueToMove(w) {
		byVersion[w.VersionAfter(p)] = append(byVersion[w.VersionAfter(p)], p)
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		pl.evacuateAlike(w, byVersion[version])
	}
}

// evacuateAlike is for placements whose successors have one version.
func (pl Placer) evacuateAlike(w *state.Workload, due []*state.Placement) {
	fitted := pl.moveAllOrNone(w, due)
	if fitted == 0 || fitted == len(due) || pl.moveAllOrNone(w, due[:fitted]) == fitted {
		return // a move wakes the workload again, for those that are left
	}
	// Replicas that leave the same binding domains fare alike, so once one fails the rest of its group are skipped.
	groups, stuck := fleet.NewGrouper(pl.tx.Rules.For(w).BindingColumns()), map[int]bool{}
	for i, p := range due {
		if group := groups.Of(pl.tx.Fleet.Slot(p.Host)); !stuck[group] {
			stuck[group] = pl.moveAllOrNone(w, due[i:i+1]) == 0
		}
	}
}

// dueToMove returns the unreachable placements whose moveAfter has run out, and sets an alarm for the others.
func (pl Placer) dueToMove(w *state.Workload) (due []*state.Placement) {
	st := pl.tx.State()
	for p := range st.PlacementsOf(w.Name) {
		if !p.Unreachable {
			continue
		}
		if at := st.Host(p.Host).Since + w.Spec.MoveAfter.Milliseconds(); w.Spec.MoveAfter > 0 && at > pl.tx.Now {
			pl.tx.WakeAt(w.Name, at)
		} else {
			due = append(due, p)
		}
	}
	return due
}

// moveAllOrNone returns how many of the placements found a host. It moves them only if all did.
func (pl Placer) moveAllOrNone(w *state.Workload, placements []*state.Placement) (fitted int) {
	tx := pl.tx
	point := tx.Savepoint()
	for _, p := range placements {
		tx.End(p, tx.HostLost(p.Host))
	}
	for as, at := range pl.choose(w, w.VersionAfter(placements[0]), len(placements)) {
		tx.Replace(as, placements[fitted], at)
		fitted++
	}
	if fitted < len(placements) {
		tx.RollbackTo(point)
	}
	return fitted
}
