package claim

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

type victim struct {
	*state.Placement
	message string
}

// unit is a victim and those that cannot stay without it.
type unit []victim

// cheapestFirst sorts candidates, and drops repeats. First come those that maxUnavailable lets stop, then the lower priority,
// then those that free more of some needs, so that fewer go, and then the younger.
func (t *taker) cheapestFirst(candidates []*state.Placement, needs spec.Resources) []*state.Placement {
	type rated struct {
		*state.Placement
		spare    bool
		priority int
		frees    int64
	}
	all := make([]rated, len(candidates))
	for i, p := range candidates {
		w := t.workloadOf(p)
		all[i] = rated{Placement: p, spare: t.holds() || t.mayStop(w, p), priority: w.Spec.Priority}
		for _, need := range needs {
			held := w.Reservation(p.Version).Resources.Get(need.Name)
			if spec.IsGPU(need.Name) { // only then is the host worth looking up
				held = t.tx.State().Host(p.Host).InForce.Resources.Count(w.Reservation(p.Version).Resources, need.Name)
			}
			if need.Millis > 0 {
				all[i].frees += int64(1000 * float64(min(need.Millis, held)) / float64(need.Millis))
			}
		}
	}
	slices.SortFunc(all, func(a, b rated) int {
		return cmp.Or(rank.TrueFirst(a.spare, b.spare), cmp.Compare(a.priority, b.priority), cmp.Compare(b.frees, a.frees), cmp.Compare(b.ID, a.ID))
	})
	for i := range all {
		candidates[i] = all[i].Placement
	}
	return slices.Compact(candidates)
}

// mayStop reports whether a workload's maxUnavailable allows one of its placements to stop.
func (t *taker) mayStop(w *state.Workload, p *state.Placement) bool {
	_, allowed := t.tx.OutageOf(w, p)
	return allowed || p.Starting()
}

const (
	// largeGroup is the size beyond which a taker tries a protected group only once, and not again for each of its placements.
	largeGroup = 64
	// maxFollowedInVain bounds the work that a taker spends on long chains of ties, only to find them protected.
	// Beyond it the taker passes over every victim that has ties.
	maxFollowedInVain = 10_000
)

// removeWithTies removes a placement, its group, and those that it leaves with no neighbour. If the claim does not
// cover one of them, it changes nothing and returns nil. A holder removes the placement alone, since it only waits.
func (t *taker) removeWithTies(p *state.Placement, message string) unit {
	tx, st := t.tx, t.tx.State()
	own, ownSize := t.workloadOf(p).GroupID(), 0
	if t.tied[own] {
		return nil
	}
	point, began, u := tx.Savepoint(), tx.Budget.Work, unit{}
	take := func(q *state.Placement, why string) bool {
		if st.Placement(q.ID) != nil {
			tx.Remove(q, nil)
			u = append(u, victim{q, why})
		}
		if len(u) > 1 && t.followedInVain > maxFollowedInVain {
			t.gaveUp = true
			return false
		}
		return t.claim.Covers(t.workloadOf(q))
	}
	covered := take(p, message)
	groups := map[state.GroupID]bool{{}: true}
	for i := 0; covered && i < len(u) && !t.holds(); i++ {
		w := t.workloadOf(u[i].Placement)
		if g := w.GroupID(); !groups[g] {
			groups[g] = true
			placements := groupsPlacements(st, g)
			if g == own {
				ownSize = len(placements)
			}
			for _, q := range placements {
				covered = covered && take(q, t.w.Name+" preempted part of the group "+g.Name+", which goes as a whole")
			}
		}
		// A successor that outlived its placement would take the quota back.
		if u[i].Handover != nil && w.Spec.Team == t.w.Spec.Team && tx.Headroom(w.Spec.Team).Limited() {
			leaving, starting := st.Handover(w.Name, u[i].Replica)
			if other := cmp.Or(leaving, starting); other != nil {
				take(other, u[i].message)
			}
		}
		for _, q := range tx.DependentsOf(u[i].Placement) {
			covered = covered && take(q.Placement, t.w.Name+" preempted "+w.Name+", a neighbour that this replica needs")
		}
	}
	tx.Budget.Work += len(u)
	if !covered {
		if t.metTies = true; ownSize > largeGroup {
			t.tied[own] = true
		} else if len(u) > largeGroup {
			t.followedInVain += tx.Budget.Work - began
		}
		tx.RollbackTo(point)
		return nil
	}
	return u
}

func groupsPlacements(st *state.State, g state.GroupID) (placements []*state.Placement) {
	for member := range st.Members(g) {
		placements = slices.AppendSeq(placements, st.PlacementsOf(member.Name))
	}
	return placements
}

func (t *taker) remove(u unit) {
	for _, v := range u {
		t.tx.Remove(v.Placement, nil)
	}
}

func (t *taker) putBack(u unit) {
	for _, v := range u {
		t.tx.Add(v.Placement, nil)
	}
}

// evict ends the placements that were removed, less those that can be spared now that all the taker's replicas are
// placed. It reports whether there were any.
func (t *taker) evict() bool {
	tx, victims := t.tx, t.spare()
	headroom := tx.Headroom(t.w.Spec.Team)
	for _, u := range victims {
		t.putBack(u) // for a moment, so that each ends as any placement does
	}
	for _, v := range slices.Concat(victims...) {
		w, keepsQuota := t.workloadOf(v.Placement), true
		if charge := rule.ChargeOf(w, v.Version); w.Spec.Team == t.w.Spec.Team && !v.Starting() {
			if keepsQuota = headroom.Allows(charge); keepsQuota {
				headroom = headroom.Less(charge)
			}
		}
		tx.Preempt(v.Placement, v.message, w.Spec.Group == nil && v.Handover == nil, keepsQuota)
	}
	t.removed = nil
	return len(victims) > 0
}

// spare puts back each victim, or group of them, that is legal where it was. It tries the dearest first, and
// returns the others.
func (t *taker) spare() (left []unit) {
	groups := map[state.GroupID]int{}
	for _, v := range slices.Concat(t.removed...) {
		g := t.workloadOf(v.Placement).GroupID()
		if i, known := groups[g]; known && g.Name != "" {
			left[i] = append(left[i], v)
		} else {
			groups[g], left = len(left), append(left, unit{v})
		}
	}
	slices.SortStableFunc(left, func(a, b unit) int {
		return cmp.Or(cmp.Compare(t.workloadOf(b[0].Placement).Spec.Priority, t.workloadOf(a[0].Placement).Spec.Priority), cmp.Compare(a[0].ID, b[0].ID))
	})
	for before := -1; before != len(left); { // one that returns may be the neighbour that lets another
		before = len(left)
		left = slices.DeleteFunc(left, t.putBackIfLegal)
	}
	return left
}

func (t *taker) putBackIfLegal(u unit) bool {
	tx := t.tx
	point := tx.Savepoint()
	tx.Budget.Work += len(u)
	for _, v := range u {
		c, at := tx.Rules.Of(v.Placement)
		if len(u) > 1 {
			c = c.AssumingNeighbours(func(spec.Rule) bool { return true })
		}
		if !t.quotaHasRoomFor(v.Placement) || !c.Passes(at, rule.Returning(v.Placement)) {
			tx.RollbackTo(point)
			return false
		}
		tx.Add(v.Placement, nil)
	}
	if len(u) > 1 && slices.ContainsFunc(u, func(v victim) bool {
		c, at := tx.Rules.Of(v.Placement)
		return !c.Passes(at, rule.Placed(v.Placement))
	}) {
		tx.RollbackTo(point)
		return false
	}
	return true
}

// quotaHasRoomFor reports whether the taker has left a victim its share of their team's quota. A successor returns only after
// the placement that it takes over from, if that counts.
func (t *taker) quotaHasRoomFor(p *state.Placement) bool {
	w := t.workloadOf(p)
	headroom := t.tx.Headroom(w.Spec.Team)
	if w.Spec.Team != t.w.Spec.Team || !headroom.Limited() {
		return true
	}
	if !p.Starting() {
		return headroom.Allows(rule.ChargeOf(w, p.Version))
	}
	leaving, _ := t.tx.State().Handover(w.Name, p.Replica)
	return leaving != nil && headroom.Allows(rule.Charge{Resources: w.Growth(leaving.Version, p.Version)})
}

// costOf is for victims that are out of the state, and would make room on a host.
func (t *taker) costOf(victims []unit, at fleet.Slot) (price cost) {
	price.priority = lowestPriority
	for _, v := range slices.Concat(victims...) {
		w := t.workloadOf(v.Placement)
		price.unwelcome = price.unwelcome || !t.mayStop(w, v.Placement)
		price.priority, price.victims = max(price.priority, w.Spec.Priority), price.victims+1
		if !v.Starting() && !t.fitsElsewhere(w, v.Placement, at) {
			price.stranded++
		}
	}
	return price
}

func (t *taker) fitsElsewhere(w *state.Workload, p *state.Placement, except fleet.Slot) bool {
	if slices.ContainsFunc(w.Reservation(p.Version).Resources, func(r spec.Resource) bool { return r.Millis > t.mostFree(r.Name) }) {
		return false
	}
	if t.passes++; t.passes > maxPassesForVictims {
		return false
	}
	t.tx.Budget.Work += txn.HostsCost(t.tx.State().HostCount())
	c := t.tx.Rules.At(w, p.Version)
	hosts := c.Candidates(nil)
	hosts.Set(except, false)
	return hosts.Exists(c.Fits)
}
