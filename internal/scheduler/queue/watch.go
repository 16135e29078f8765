package queue

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// watches files workloads by the room that they need. A freed host is compared with each distinct need, and so costs
// nothing for the thousands that may share one which it cannot help. The zero watches is empty.
type watches struct {
	byWorkload map[string]*txn.Watch
	byNeed     map[needKey]*watchers
	// work sums that of the watches, and costly counts those that have any.
	work, costly int
}

type needKey struct {
	shape    string
	priority int
	whenFull spec.WhenFull
}

func keyOf(n txn.Need) needKey {
	return needKey{state.ShapeKey(n.Shape), n.Shape.Spec.Priority, n.WhenFull}
}

// watchers are the workloads that need room for one shape.
type watchers struct {
	// need has the fewest replicas that any has wanted, and most is the most.
	need txn.Need
	most int
	// oldest is the least Serial that any has had.
	oldest    uint64
	workloads workloadSet
	wants     map[string]wants
}

type wants struct {
	replicas int
	serial   uint64
}

func (ws *watches) set(watch *txn.Watch) {
	w := watch.Workload
	if ws.forget(w.Name); len(watch.Needs)+watch.Work == 0 {
		return
	}
	if ws.byWorkload == nil {
		ws.byWorkload, ws.byNeed = map[string]*txn.Watch{}, map[needKey]*watchers{}
	}
	ws.byWorkload[w.Name] = watch
	ws.work, ws.costly = ws.work+watch.Work, ws.costly+min(1, watch.Work)
	for _, n := range watch.Needs {
		key := keyOf(n)
		alike := ws.byNeed[key]
		if alike == nil {
			alike = &watchers{need: n, oldest: watch.Serial, workloads: newWorkloadSet(), wants: map[string]wants{}}
			ws.byNeed[key] = alike
		}
		alike.need.Replicas, alike.most = min(alike.need.Replicas, n.Replicas), max(alike.most, n.Replicas)
		alike.oldest, alike.wants[w.Name] = min(alike.oldest, watch.Serial), wants{n.Replicas, watch.Serial}
		alike.workloads.Set(w)
	}
}

func (ws *watches) forget(workload string) {
	old := ws.byWorkload[workload]
	if old == nil {
		return
	}
	delete(ws.byWorkload, workload)
	ws.work, ws.costly = ws.work-old.Work, ws.costly-min(1, old.Work)
	for _, n := range old.Needs {
		if alike := ws.byNeed[keyOf(n)]; alike != nil {
			alike.workloads.Delete(old.Workload)
			if delete(alike.wants, workload); len(alike.wants) == 0 {
				delete(ws.byNeed, keyOf(n))
			}
		}
	}
}

// guess gives each waiting workload the widest Watch that it could have, until a try says more.
func (ws *watches) guess(st *state.State) {
	for w := range st.Waiting() {
		if w.Spec.Group != nil || w.Spec.WhenFull != spec.Wait {
			ws.set(&txn.Watch{Workload: w, Needs: []txn.Need{{Shape: w.At(w.Current()), WhenFull: w.Spec.WhenFull, Replicas: 1}}})
		}
	}
}

// A group can have room enough in sum and still not fit, for its rules. Any freed host may then be the one that it lacks. With
// many such groups, trying them all each time would fill the leader's time. So they are tried by the clock instead, in a small share of it.
const (
	maxCostlyWatches = 16
	unitsPerMilli    = 100
	pollingShare     = 40 // one part in so many
)

func (q *Queue) takeWatches() {
	for _, watch := range q.tx.Todo.Watches.Take() {
		work, costly := q.backlog.watches.work+q.watches.work, q.backlog.watches.costly+q.watches.costly
		if watch.Work > 0 && costly >= maxCostlyWatches && work >= q.tx.Budget.Limit() {
			period := int64(max(1000, work*pollingShare/unitsPerMilli))
			stagger := int64(watch.Workload.Serial*2654435761%1024) * period / 1024
			q.tx.WakeAt(watch.Workload.Name, q.tx.Now+period/2+stagger)
			watch.Needs = nil
		}
		q.watched = append(q.watched, watch)
		q.watches.set(watch)
	}
}

// offer is freed hosts that suit some watchers, who are tested in turn for as long as they do.
type offer struct {
	*watchers
	key   needKey
	hosts []fleet.Slot
	// cursor is the last watcher that was tested.
	cursor *state.Workload
}

// offerToWatchers starts or restarts an offer for each need that some freed hosts suit.
func (q *Queue) offerToWatchers(freed []fleet.Slot) {
	needs := len(q.backlog.watches.byNeed) + len(q.watches.byNeed)
	if needs == 0 {
		return
	}
	open := make(map[*watchers]*offer, len(q.offers))
	for _, o := range q.offers {
		open[o.watchers] = o
	}
	q.looks += needs * len(freed)
	for _, ws := range []*watches{&q.backlog.watches, &q.watches} {
		for key, alike := range ws.byNeed {
			first := slices.IndexFunc(freed, func(at fleet.Slot) bool { return q.suits(alike, at) })
			if first < 0 {
				continue
			}
			o := open[alike]
			if o == nil {
				o = &offer{watchers: alike, key: key}
				q.offers = append(q.offers, o)
			}
			if o.cursor = nil; len(o.hosts) == 0 {
				o.hosts = slices.Clip(freed[first:])
			} else {
				o.hosts = append(o.hosts, freed[first:]...)
			}
		}
		slices.SortStableFunc(q.offers, func(a, b *offer) int { // so that the budget runs out at the same point each time
			return cmp.Or(cmp.Compare(b.key.priority, a.key.priority), cmp.Compare(a.key.shape, b.key.shape), cmp.Compare(a.key.whenFull, b.key.whenFull))
		})
	}
}

// maxLooks bounds a revision's comparisons of a freed host with a need. Beyond it every watcher is woken, to be tried in later revisions.
const maxLooks = 200_000

func (q *Queue) suits(alike *watchers, at fleet.Slot) bool {
	f, need := q.tx.Fleet, &alike.need
	if q.looks > maxLooks {
		return true
	}
	if hold := f.Host(at).Hold; hold != nil && !q.mayShare(alike, hold) {
		return false
	}
	return rule.SuitsShape(f, need.Shape, need.WhenFull, at)
}

// mayShare reports whether a hold can leave its host of any use to some watchers.
func (q *Queue) mayShare(alike *watchers, hold *state.Hold) bool {
	priority := alike.need.Shape.Spec.Priority
	if hold.Priority > priority { // only the holder's neighbours may go there
		holder := q.tx.State().Workload(hold.Workload)
		return alike.need.WhenFull != spec.Hold && slices.ContainsFunc(holder.Spec.Rules, holder.NeedsNeighbour)
	}
	return alike.need.WhenFull != spec.Hold || !hold.Outranks(priority, alike.oldest)
}

// wakeForOffers wakes, for each offer, the first watcher ahead of a bound that could use it.
func (q *Queue) wakeForOffers(bound *state.Workload) (woke bool) {
	q.offers = slices.DeleteFunc(q.offers, func(o *offer) bool {
		w, over := q.nextTaker(o, bound)
		if w != nil {
			q.wake(w)
			woke = true
		}
		return over
	})
	return woke
}

func (q *Queue) nextTaker(o *offer, bound *state.Workload) (taker *state.Workload, over bool) {
	room := -1
	for w := range state.After(o.workloads, o.cursor) {
		if !precedes(w, bound) {
			return nil, false
		}
		for len(o.hosts) > 0 && !q.suits(o.watchers, o.hosts[0]) {
			o.hosts = o.hosts[1:]
		}
		if room < 0 && len(o.hosts) > 0 {
			if room = math.MaxInt; o.most > 1 && q.looks <= maxLooks {
				room = rule.RoomFor(q.tx.Fleet, o.need.Shape, o.need.WhenFull, o.most)
			}
		}
		if room < o.need.Replicas {
			return nil, true
		}
		o.cursor = w
		if wants := o.wants[w.Name]; room >= wants.replicas && !q.tx.Skips(w.Name) && q.mayUse(w, wants.serial, o) {
			return w, false
		}
	}
	return nil, true
}

// mayUse reports whether some of an offer's hosts are of use to one workload. It errs towards yes.
func (q *Queue) mayUse(w *state.Workload, serial uint64, o *offer) bool {
	unheld := func(at fleet.Slot) bool {
		return o.need.WhenFull != spec.Hold || !q.tx.Fleet.Host(at).Hold.Outranks(w.Spec.Priority, serial)
	}
	if !slices.ContainsFunc(o.hosts, unheld) {
		return false
	}
	if w = q.tx.State().Workload(w.Name); w == nil || w.Spec.Group != nil || q.hasReplicaToMove(w) || !q.tx.Budget.Allows(0) {
		return w != nil
	}
	q.tx.Budget.Spent += txn.HostsCost(len(o.hosts))
	c := q.tx.Rules.For(w)
	return slices.ContainsFunc(o.hosts, func(at fleet.Slot) bool { return unheld(at) && c.MayYield(at) })
}
