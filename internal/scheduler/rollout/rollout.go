// Package rollout takes the replicas of a workload that has an update to one version, a few at a time.
//
// A replica that has been replaced is on trial until it is ready and has settled. All that a rollout knows is in
// the workload's Rollout and its placements' trials, so a new leader simply goes on. A step looks only at the
// trials that are due and at the next replicas to replace.
package rollout

import (
	"iter"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/move"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// blockedRetry is how often a blocked rollout is tried again, beyond when room appears or a replica serves. What
// else could unblock it is too varied to watch for.
const blockedRetry = 5 * time.Second

// Roller advances rollouts within one revision.
type Roller struct {
	tx    *txn.Txn
	mover *move.Mover
	// spent is counted apart from the revision's budget, so that waiting work cannot starve the rollouts.
	spent int
}

// New returns the Roller of a revision.
func New(tx *txn.Txn, mover *move.Mover) Roller { return Roller{tx: tx, mover: mover} }

// Advance takes a step in each rollout that may be able to, and reports whether anything changed. Beyond its
// budget it leaves them to a later revision.
func (r *Roller) Advance() bool {
	tx := r.tx
	if tx.Todo.Rollouts.Empty() {
		return false
	}
	var workloads []*state.Workload
	for _, name := range slices.Compact(slices.Sorted(slices.Values(tx.Todo.Rollouts.Take()))) {
		if w := tx.State().Workload(name); w != nil && w.Rollout != nil && !tx.Skips(name) {
			workloads = append(workloads, w)
		}
	}
	slices.SortFunc(workloads, state.PlacingOrder)
	steps := tx.Steps()
	for _, w := range workloads {
		tx.Focus = w.Name
		if r.exhausted() || !r.step(w.Name) {
			tx.Todo.Woken.Push(txn.Wakeup{Workload: w})
		}
		tx.Focus = ""
	}
	return tx.Steps() > steps
}

func (r *Roller) exhausted() bool { return r.spent >= r.tx.Budget.Limit() }

func (r *Roller) workload(name string) *state.Workload { return r.tx.State().Workload(name) }

// step does all that can be done for a rollout now. It returns false if the budget ran out first.
func (r *Roller) step(name string) (whole bool) {
	st := r.tx.State()
	silent, whole := r.judge(name)
	w := r.workload(name)
	if !whole || w.Rollout.Phase == state.Paused || w.Rollout.Finished() && st.Outdated(name) == 0 {
		return whole
	}
	if w.Rollout.Finished() { // a replica that was skipped can be reached again
		w = r.edit(w, "a replica with another version can be reached again", func(next *state.Rollout) { next.Phase = state.Rolling })
	}
	u := r.mover.Upgrader(w)
	whole = r.replace(w, u)
	if u.Worsened && !w.Rollout.Uneven {
		w = r.edit(w, "", func(next *state.Rollout) { next.Uneven = true })
	}
	if whole {
		r.conclude(w, u, silent)
	} else {
		r.setRolling(w)
	}
	return whole
}

// replace upgrades outdated replicas, the most urgent first, until as many are on trial as the update allows. One that
// never served is replaced regardless.
func (r *Roller) replace(w *state.Workload, u *move.Upgrader) (whole bool) {
	tx, st := r.tx, r.tx.State()
	for urgency := state.NeverServed; urgency <= state.Sound; urgency++ {
		for _, v := range w.Rollout.Versions {
			if v.Number == w.Rollout.Target || st.WithVersion(w.Name, v.Number).All == 0 {
				continue
			}
			for after, others := uint64(0), true; others; {
				if urgency != state.NeverServed && st.Progress(w.Name).Trials >= w.Spec.Update.Parallel {
					return true
				}
				p := first(st.Replaceable(w.Name, urgency, v.Number, after))
				if p == nil {
					break
				}
				work, done := tx.Budget.Work, false
				done, others = u.Upgrade(p)
				after, r.spent = p.ID, r.spent+tx.Budget.Work-work
				if done {
					if r.spent++; r.exhausted() {
						return false
					}
				}
			}
		}
	}
	return true
}

func first(placements iter.Seq[*state.Placement]) *state.Placement {
	for p := range placements {
		return p
	}
	return nil
}

// edit stores a workload with a changed Rollout, and returns it.
func (r *Roller) edit(w *state.Workload, message string, change func(next *state.Rollout)) *state.Workload {
	next, rollout := *w, *w.Rollout
	rollout.Versions, rollout.Obstacle, rollout.ObstacleKey = slices.Clone(rollout.Versions), "", ""
	change(&rollout)
	next.Rollout = &rollout
	r.tx.SetWorkload(w.Name, &next, &txn.Reason{Cause: state.RolledOut, Message: message})
	r.tx.Todo.Rollouts.Push(w.Name)
	return &next
}
