package rollout

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// KeptVersions is how many of a workload's last versions are kept, beyond those that are still needed.
const KeptVersions = 10

// Declare gives a workload that is about to be stored its Rollout. old is the record that it replaces, if any. A changed
// template makes a new version. With newVersion so does any other, and it ends an operator's pause too.
func (r *Roller) Declare(w, old *state.Workload, newVersion bool) {
	if w.Spec.Update == nil {
		return
	}
	var next state.Rollout
	switch {
	case old == nil:
	case old.Rollout == nil: // what it runs already is its first version
		first := old.SpecRevision
		next = state.Rollout{Versions: []state.Version{{Number: first, Time: r.tx.Now, Completed: true}}, Phase: state.Complete, Target: first, Since: first, Good: first}
	default:
		next = *old.Rollout
	}
	if old == nil || newVersion || !old.Spec.Template().Equal(w.Spec.Template()) {
		number := r.tx.Number
		if newVersion || next.Phase != state.Paused || next.Failure != "" {
			next.Phase = state.Rolling
		}
		next.Versions = append(r.stillNeeded(w.Name, &next), state.Version{Number: number, Time: r.tx.Now})
		next.Target, next.Since, next.Failure, next.Obstacle, next.ObstacleKey = number, number, "", "", ""
	}
	w.Rollout = &next
	w.Inherit(old)
	r.tx.Todo.Rollouts.Push(w.Name)
}

// stillNeeded returns the versions to keep beside a new one.
func (r *Roller) stillNeeded(workload string, rollout *state.Rollout) (kept []state.Version) {
	for i, v := range rollout.Versions {
		if len(rollout.Versions)-i < KeptVersions || v.Number == rollout.Good || r.tx.State().WithVersion(workload, v.Number).All > 0 {
			kept = append(kept, v)
		}
	}
	return kept
}

// Retarget follows a change of a rollout's target, or its resumption. It ends the trials of other versions, and tries
// again the replicas of the target that failed.
func (r *Roller) Retarget(w *state.Workload) {
	tx, st, target := r.tx, r.tx.State(), w.Rollout.Target
	why := &txn.Reason{Cause: state.RolledOut, Message: "its version is no longer the target"}
	for _, p := range slices.Collect(st.Trials(w.Name)) {
		if p = st.Placement(p.ID); p != nil && p.Version != target {
			r.endTrial(p, why)
		}
	}
	for _, p := range slices.Collect(st.Replaceable(w.Name, state.NeverServed, target, 0)) {
		if p.Trial != nil && p.Trial.Over && w.Rollout.Phase != state.Paused {
			// A hook would not start it again under the same id and specRevision.
			tx.Remove(p, &txn.Reason{Cause: state.RolledOut, Message: "it is tried again"})
			tx.Replace(w.At(target), p, tx.Fleet.Slot(p.Host))
		}
	}
	tx.Wake(w) // its pending replicas now take another version
}
