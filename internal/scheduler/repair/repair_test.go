package repair_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/berth/berth/internal/scheduler/repair"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// check repairs the conflicts of one placement, and returns the revision.
func check(x *schedulertest.Fixture, id uint64, overflowed bool) *txn.Txn {
	tx := x.Begin()
	tx.Todo.Unchecked.Push(id)
	repair.Conflicts(tx, overflowed)
	return tx
}

func TestLowerPriorityYieldsAndThenTheNewer(t *testing.T) {
	for name, fields := range map[string]string{
		"resources": "resources: {cpu: 3}", "port": "ports: [80]", "apart": "labels: {app: x}, rules: [{apart: app=x}]",
	} {
		for priority, want := range []string{"older/0@h bystander/0@h", "newer/0@h bystander/0@h"} {
			for _, checked := range []uint64{1, 2} {
				x := schedulertest.New(t, "h resources: {cpu: 4}")
				x.PutWorkload("older", fields, "h")
				x.PutWorkload("newer", fmt.Sprint(fields, ", priority: ", priority), "h")
				x.PutWorkload("bystander", "priority: -1", "h")
				check(x, checked, false)
				schedulertest.Expect(t, fmt.Sprintf("%s, priority %d, checking placement %d", name, priority, checked), x.Placed(), want)
			}
		}
	}
}

func TestOnlyThoseThatMustYieldAreInTheEvents(t *testing.T) {
	x := schedulertest.New(t, "h resources: {cpu: 4}")
	x.PutWorkload("first", "resources: {cpu: 3}", "h")
	x.PutWorkload("large", "resources: {cpu: 2}", "h")
	x.PutWorkload("small", "resources: {cpu: 1}", "h")
	tx := check(x, 3, false)
	schedulertest.Expect(t, "placed", x.Placed(), "first/0@h small/0@h")
	revision, _ := tx.Result("tester")
	schedulertest.Expect(t, "events", len(revision.Events), 1)
	schedulertest.Expect(t, "cause", revision.Events[0].Cause, state.RuleBroken)
	schedulertest.Expect(t, "message", revision.Events[0].Message, "h is short of cpu (needs 2, 1 free)")
	schedulertest.Expect(t, "may return", tx.Displaced("large")[0].MayReturn, true)
}

func TestRulesForNewPlacementsDisplaceNothing(t *testing.T) {
	x := schedulertest.New(t, "h availability: cordoned, taints: ['t:NoSchedule']")
	x.PutWorkload("w", "", "h")
	schedulertest.Expect(t, "steps", check(x, 1, false).Steps(), 0)
}

func TestNoPlacementYieldsToOneThatLacksItsNeighbour(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("orphan", "ports: [80], priority: 9, rules: [{near: app=db}]", "h")
	x.PutWorkload("w", "ports: [80]", "h")
	check(x, 2, false)
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@h")
}

func TestUsageThatOverflowedIsCountedAgain(t *testing.T) {
	x := schedulertest.New(t, "h resources: {memory: 4Pi}")
	x.PutWorkload("w", "replicas: 5, resources: {memory: 4Pi}", "h", "h", "h", "h", "h")
	schedulertest.Expect(t, "the overflow hides the conflict", x.Checker("w").Passes(0, rule.Placed(x.State.Placement(1))), true)
	check(x, 1, true)
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@h")
}

func TestOrphansAreEvictedDownAChainOfNeighbours(t *testing.T) {
	x := schedulertest.New(t, "a", "b")
	x.PutWorkload("db", "replicas: 2, labels: {app: db}", "a", "b")
	x.PutWorkload("app", "replicas: 2, labels: {app: app}, rules: [{near: app=db}]", "a", "b")
	x.PutWorkload("proxy", "rules: [{near: app=app}]", "a")
	tx := x.Begin()
	tx.End(x.State.Placement(1), &txn.Reason{})
	for round, want := range []bool{true, true, false} {
		checked, evicted := repair.Orphans(tx)
		schedulertest.Expect(t, fmt.Sprint("round ", round), [...]bool{checked, evicted}, [...]bool{want, want})
	}
	schedulertest.Expect(t, "placed", x.Placed(), "db/1@b app/1@b")
}

func TestOrphanStaysIfANeighbourArrivesInTime(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("app", "rules: [{near: app=db}]", "h")
	tx := check(x, 1, false)
	x.PutWorkload("db", "labels: {app: db}", "h")
	checked, evicted := repair.Orphans(tx)
	schedulertest.Expect(t, "checked", checked, true)
	schedulertest.Expect(t, "evicted", evicted, false)
}

func TestRepairLeavesEveryPlacementLegal(t *testing.T) {
	displaced := 0
	for seed := range uint64(60) {
		x := schedulertest.New(t)
		x.Populate(rand.New(rand.NewPCG(seed, 0)), 4, 6)
		tx, before := x.Begin(), x.State.PlacementCount()
		for p := range x.State.Placements() {
			tx.Todo.Unchecked.Push(p.ID)
		}
		repair.Conflicts(tx, false)
		for again := true; again; {
			again, _ = repair.Orphans(tx)
		}
		for p := range x.State.Placements() {
			if c, at := x.Rules.Of(p); !c.Passes(at, rule.Placed(p)) {
				t.Fatalf("seed %d, %s: %s", seed, p.Workload, c.Check(at, rule.Placed(p))[0].Messages())
			}
		}
		displaced += before - x.State.PlacementCount()
	}
	schedulertest.Expect(t, "any were displaced", displaced > 0, true)
}
