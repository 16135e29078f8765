// Package claim is what a replica with nowhere to go may do about work of lower priority: take its room, or hold
// hosts until it has ended.
//
// Both place the replicas for real, and remove what is in their way. Preempting keeps the result. Holding notes
// the hosts, and takes it all back.
package claim

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/place"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

const (
	// MaxGroupReplicas bounds the replicas of a group that preempts or holds, since that is never done in parts.
	MaxGroupReplicas = 2000
	// budgetsForPreempting is how many times its usual budget a revision may spend on preempting, for workloads that it must try: about 100 ms.
	budgetsForPreempting = 5
	// tiedRetry is how often a taker is tried again when near rules or groups protect its victims. What could
	// end that is too varied to watch for.
	tiedRetry = 5 * time.Second
)

// Claimer preempts and holds within one revision.
type Claimer struct {
	// Unbounded has the revision leave no preempting for a later one.
	Unbounded bool

	tx     *txn.Txn
	placer place.Placer
	spent  int
	takers map[string]bool
}

// New returns the Claimer of a revision.
func New(tx *txn.Txn, placer place.Placer) Claimer { return Claimer{tx: tx, placer: placer} }

// Preempted reports whether a workload has preempted in this revision.
func (c *Claimer) Preempted(workload string) bool { return c.takers[workload] }

// Alone does what a workload's whenFull says for its replicas that Place has left with nowhere to go.
func (c *Claimer) Alone(w *state.Workload) {
	var watches bool
	switch w.Spec.WhenFull {
	case spec.Wait:
		c.Release(w.Name)
		if w.Spec.Group == nil {
			return
		}
	case spec.Hold:
		watches = c.holdAlone(w) || w.Spec.PerHost // any host that opens may be owed a replica
	case spec.Preempt:
		c.Release(w.Name)
		// One that has a back-off does not preempt, so one that crashes cannot sweep the fleet.
		watches = !w.BackedOff() && (!c.preemptAlone(w) || w.Spec.PerHost)
	}
	watch := &txn.Watch{Workload: w, Serial: c.SerialOf(w)}
	if watches {
		watch.Needs = []txn.Need{{Shape: w.At(w.Current()), WhenFull: w.Spec.WhenFull, Replicas: 1}}
	}
	c.tx.Todo.Watches.Push(watch)
}

// preemptAlone reports whether every replica then has a host.
func (c *Claimer) preemptAlone(w *state.Workload) (whole bool) {
	tx, wanted, due := c.tx, c.placer.Wanted(w), c.placer.DueToMove(w)
	if wanted.Left()+len(due) == 0 {
		return true
	}
	t, work := c.newTaker(w), tx.Budget.Work
	limit := tx.Budget.Limit()
	if tx.Required(w.Name) {
		limit *= budgetsForPreempting
	}
	t.deferred = func() bool { // a revision always makes one search, so that the work ends
		return !c.Unbounded && (c.spent > 0 || len(t.removed) > 0) && c.spent+tx.Budget.Work-work >= limit
	}
	if (place.Ask{Wanted: wanted}).Fill(wanted.Left(), t); wanted.Left() > 0 && wanted.UseCurrent() {
		t.pool = pool{}
		place.Ask{Wanted: wanted}.Fill(wanted.Left(), t)
	}
	whole = wanted.Left() == 0
	for _, p := range due {
		point := tx.Savepoint()
		if c.placer.Abandon(p); (place.Ask{Wanted: c.placer.Wanted(w)}).Fill(1, t) == 0 {
			tx.RollbackTo(point)
			whole = false
			break
		}
	}
	c.conclude(t, whole, w)
	if c.spent += tx.Budget.Work - work; t.stopped {
		tx.Budget.Spent = max(tx.Budget.Spent, tx.Budget.Limit()) // so that the rest waits for the next revision
		tx.Todo.Woken.Push(txn.Wakeup{Workload: w})
	}
	return whole
}

// PreemptWhole places all of a group's replicas in the room of others, or else changes nothing.
func (c *Claimer) PreemptWhole(whole *place.Whole) (placed bool) {
	var members []*state.Workload
	for _, m := range whole.Members {
		members = append(members, m.Workload)
	}
	if whole.Replicas() > MaxGroupReplicas || slices.ContainsFunc(members, (*state.Workload).BackedOff) {
		return false
	}
	t := c.newTaker(members[0])
	placed = whole.Place(t) || t.placeAfterClearing(whole)
	c.conclude(t, placed, members...)
	return placed
}

// conclude evicts the victims that a taker turned out to need.
func (c *Claimer) conclude(t *taker, whole bool, workloads ...*state.Workload) {
	if t.evict() {
		if c.takers == nil {
			c.takers = map[string]bool{}
		}
		for _, w := range workloads {
			c.takers[w.Name] = true
		}
	}
	if !whole && t.metTies {
		c.tx.WakeAt(t.w.Name, c.tx.Now+tiedRetry.Milliseconds())
	}
	if !whole && t.gaveUp {
		c.tx.Todo.Warnings.Push(t.w.Shown() + ": the search for victims gave up before it had tried every host")
	}
}
