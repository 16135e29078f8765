package txn_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// edit makes one random change to a revision over a fixture from Populate.
func edit(r *rand.Rand, x *schedulertest.Fixture, tx *txn.Txn) {
	why := &txn.Reason{}
	w, host := schedulertest.Pick(r, slices.Collect(x.State.Workloads())...), schedulertest.Pick(r, slices.Collect(x.State.Hosts())...).Name
	at, placements := x.Fleet.Slot(host), slices.Collect(x.State.PlacementsOf(w.Name))
	if len(placements) == 0 {
		tx.Add(tx.NewPlacement(w, int(x.State.LastPlacement), at), why)
		return
	}
	switch p := schedulertest.Pick(r, placements...); r.IntN(10) {
	case 0:
		name := fmt.Sprint("h", r.IntN(8))
		tx.SetHost(name, x.NewHost(name, schedulertest.RandomHost(r)), why)
	case 1:
		name := fmt.Sprint("w", r.IntN(5))
		tx.SetWorkload(name, x.NewWorkload(name, schedulertest.RandomWorkload(r)), why)
	case 2:
		tx.End(p, why)
	case 3:
		tx.Displace(p, *why, true)
	case 4:
		tx.End(p, why)
		tx.Replace(w, p, at)
	case 5:
		amended := *p
		amended.SpecRevision++
		tx.Amend(p, amended, why)
	case 6:
		if displaced := tx.Displaced(w.Name); len(displaced) > 0 {
			tx.Replace(w, displaced[len(displaced)-1].Placement, at)
			tx.SetDisplaced(w.Name, displaced[:len(displaced)-1])
		}
	case 7:
		tx.Todo.Freed.Take()
		tx.Todo.Woken.Take()
		tx.WakeAt(w.Name, r.Int64())
	default:
		tx.Add(tx.NewPlacement(w, int(x.State.LastPlacement), at), why)
	}
}

// records returns every host, workload and placement. Records are never edited, so pointers compare them.
func records(st *state.State) (all []any) {
	for h := range st.Hosts() {
		all = append(all, h)
	}
	for w := range st.Workloads() {
		all = append(all, w)
	}
	for p := range st.Placements() {
		all = append(all, p)
	}
	return all
}

// snapshot returns all that a savepoint covers.
func snapshot(x *schedulertest.Fixture, tx *txn.Txn) []any {
	all := append(records(x.State), x.State.Counters, tx.Steps(), fmt.Sprint(tx.Todo))
	for h := range x.State.Hosts() {
		all = append(all, x.Fleet.Free("cpu")[x.Fleet.Slot(h.Name)], x.Fleet.Loads()[x.Fleet.Slot(h.Name)])
	}
	for w := range x.State.Workloads() {
		for _, d := range tx.Displaced(w.Name) {
			all = append(all, d)
		}
	}
	return all
}

func TestRollbackRestoresTheStateTheListsAndTheDisplaced(t *testing.T) {
	for seed := range uint64(40) {
		r, x := rand.New(rand.NewPCG(seed, 0)), schedulertest.New(t)
		x.Populate(r, 4, 2)
		tx := x.Begin()
		atBegin := snapshot(x, tx)
		var nest func(depth int)
		nest = func(depth int) {
			for range 10 {
				edit(r, x, tx)
				if depth == 0 || r.IntN(4) > 0 {
					continue
				}
				want, point := snapshot(x, tx), tx.Savepoint()
				nest(depth - 1)
				tx.RollbackTo(point)
				if got := snapshot(x, tx); !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, after RollbackTo:\n got %v\nwant %v", seed, got, want)
				}
			}
		}
		nest(2)
		tx.Rollback()
		if got := snapshot(x, tx); !slices.Equal(got, atBegin) {
			t.Fatalf("seed %d, after Rollback:\n got %v\nwant %v", seed, got, atBegin)
		}
	}
}

func TestWorkStaysSpentAfterARollback(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.Budget = 2
	tx := x.Begin()
	point := tx.Savepoint()
	tx.Budget.CountPass()
	tx.Budget.Spent = tx.Budget.Work
	tx.RollbackTo(point)
	schedulertest.Expect(t, "allows what is spent", tx.Budget.Allows(0), true)
	schedulertest.Expect(t, "allows one more", tx.Budget.Allows(1), false)
}
