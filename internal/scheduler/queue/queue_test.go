package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scheduler/queue"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

func begin(x *schedulertest.Fixture) (*txn.Txn, *queue.Queue) {
	tx := x.Begin()
	return tx, queue.New(tx, queue.NewBacklog(), queue.DefaultLimits)
}

// tried empties a queue, at one unit of the budget for each workload, and returns their names.
func tried(tx *txn.Txn, q *queue.Queue) string {
	var names []string
	for w := q.Next(); w != nil; w = q.Next() {
		names = append(names, w.Name)
		tx.Budget.Spent++
	}
	return strings.Join(names, " ")
}

func takeUp(x *schedulertest.Fixture, backlog *queue.Backlog) string {
	tx, q := begin(x)
	backlog.TakeUp(q)
	names := tried(tx, q)
	backlog.Keep(q)
	return names
}

func TestWokenWorkloadsComeOnceInPlacingOrder(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("asleep", "")
	woken := []*state.Workload{
		x.PutWorkload("older", ""), x.PutWorkload("newer", ""), x.PutWorkload("urgent", "priority: 5"),
		x.PutWorkload("per-host", "perHost: true"), x.PutWorkload("placed", "", "h"),
	}
	tx, q := begin(x)
	tx.Request("newer", nil) // being required does not move it forward
	for _, w := range slices.Concat(woken, woken) {
		tx.Wake(w)
	}
	schedulertest.Expect(t, "tried", tried(tx, q), "per-host urgent older newer")
}

func TestReplacedWorkloadTakesItsNewPlace(t *testing.T) {
	x := schedulertest.New(t, "h")
	old, other := x.PutWorkload("w", "priority: 1"), x.PutWorkload("other", "")
	tx, q := begin(x)
	tx.Wake(old)
	tx.Wake(other)
	q.Forget(old)
	tx.Wake(x.PutWorkload("w", "priority: -1"))
	schedulertest.Expect(t, "tried", tried(tx, q), "other w")
}

func TestWorkBeyondTheBudgetGoesToTheBacklogUnlessItIsRequired(t *testing.T) {
	x, backlog := schedulertest.New(t, "h"), queue.NewBacklog()
	x.Budget = 2
	for _, name := range []string{"a", "b", "c", "d", "e", "written"} {
		x.PutWorkload(name, "")
	}
	x.PutWorkload("displaced", "", "h")
	tx, q := begin(x)
	tx.Request("written", nil)
	tx.Displace(x.State.Placement(1), txn.Reason{}, false)
	tx.Todo.Freed.Take()
	for w := range x.State.Workloads() {
		tx.Wake(w)
	}
	schedulertest.Expect(t, "first revision", tried(tx, q), "a b written displaced")
	backlog.Keep(q)
	schedulertest.Expect(t, "second", takeUp(x, backlog), "c d")
	schedulertest.Expect(t, "due before the third", backlog.Due(0), true)
	schedulertest.Expect(t, "third", takeUp(x, backlog), "e")
	schedulertest.Expect(t, "due after it", backlog.Due(0), false)
}

func TestFreedHostWakesEveryWorkloadThatFitsItAndNoOther(t *testing.T) {
	total := 0
	for seed := range uint64(40) {
		r, x := rand.New(rand.NewPCG(seed, 0)), schedulertest.New(t)
		x.Populate(r, 6, 8)
		tx := x.Begin()
		q := queue.New(tx, queue.NewBacklog(), schedulertest.Pick(r, queue.DefaultLimits, queue.Limits{}))
		var want []string
		for w := range x.State.Waiting() {
			if c := x.Rules.For(w); c.Fits(x.Fleet.Slot("h0")) || c.Fits(x.Fleet.Slot("h1")) {
				want, total = append(want, w.Name), total+1
			}
		}
		for _, host := range []string{"h0", "deleted", "h1"} {
			tx.Todo.Freed.Push(host)
		}
		schedulertest.Expect(t, fmt.Sprint("seed ", seed), tried(tx, q), strings.Join(want, " "))
	}
	schedulertest.Expect(t, "any were woken", total > 0, true)
}

func TestFreedHostWakesNobodyOnceItsRoomIsTaken(t *testing.T) {
	x := schedulertest.New(t, "h resources: {cpu: 1}")
	x.PutWorkload("first", "resources: {cpu: 1}")
	x.PutWorkload("second", "resources: {cpu: 1}")
	tx, q := begin(x)
	tx.Todo.Freed.Push("h")
	x.Place(q.Next().Name, "h")
	schedulertest.Expect(t, "placed", x.Placed(), "first/0@h")
	schedulertest.Expect(t, "tried after it", tried(tx, q), "")
}

func TestRoomFreedBeyondTheBudgetIsNotForgotten(t *testing.T) {
	x, backlog := schedulertest.New(t, "h resources: {cpu: 1}"), queue.NewBacklog()
	x.PutWorkload("large", "resources: {cpu: 2}")
	x.PutWorkload("small", "resources: {cpu: 1}")
	tx, q := begin(x)
	tx.Budget.Spent = x.Budget
	tx.Todo.Freed.Push("h")
	schedulertest.Expect(t, "now", tried(tx, q), "")
	backlog.Keep(q)
	schedulertest.Expect(t, "later", takeUp(x, backlog), "small")
}

func TestArrivalWakesTheWorkloadsThatWaitForANeighbour(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("app", "rules: [{near: app=db}]")
	x.PutWorkload("other", "")
	tx, q := begin(x)
	tx.Todo.Arrived.Push(x.PutWorkload("db", "labels: {app: db}", "h"))
	schedulertest.Expect(t, "tried", tried(tx, q), "app")
}

func TestPerHostReplicaIsWokenWhenItIsLastOnADrainingHost(t *testing.T) {
	x := schedulertest.New(t, "h availability: draining")
	x.PutWorkload("agent", "perHost: true", "h")
	x.PutWorkload("w", "replicas: 2", "h", "h")
	tx, q := begin(x)
	tx.End(x.State.Placement(2), &txn.Reason{})
	schedulertest.Expect(t, "with another left", tried(tx, q), "w")
	tx.End(x.State.Placement(3), &txn.Reason{})
	schedulertest.Expect(t, "with none left", tried(tx, q), "agent w")
}

func TestAlarmWakesAWorkloadOnceAtItsEarliestTime(t *testing.T) {
	x, backlog := schedulertest.New(t), queue.NewBacklog()
	x.PutWorkload("w", "")
	tx, q := begin(x)
	tx.WakeAt("w", 100)
	tx.WakeAt("w", 200)
	tx.WakeAt("deleted", 50)
	backlog.Keep(q)
	backlog.Forget("deleted")
	schedulertest.Expect(t, "due at 99", backlog.Due(99), false)
	schedulertest.Expect(t, "due at 100", backlog.Due(100), true)
	x.Now = 100
	schedulertest.Expect(t, "tried", takeUp(x, backlog), "w")
	schedulertest.Expect(t, "due at 200", backlog.Due(200), false)
}

func TestWakeAllRebuildsTheBacklogFromTheState(t *testing.T) {
	x, backlog := schedulertest.New(t, "h"), queue.NewBacklog()
	x.PutWorkload("placed", "", "h")
	x.PutWorkload("pending", "")
	x.PutWorkload("deleted", "")
	backlog.WakeAll(x.State)
	x.Fleet.SetWorkload("deleted", nil)
	schedulertest.Expect(t, "tried", takeUp(x, backlog), "pending")
}

func TestHostFreedMidwayIsTestedForWorkloadsThatWerePassedOver(t *testing.T) {
	x := schedulertest.New(t, "small resources: {cpu: 1}", "large resources: {cpu: 2}")
	x.PutWorkload("first", "resources: {cpu: 2}")
	x.PutWorkload("second", "resources: {cpu: 1}")
	x.PutWorkload("last", "resources: {cpu: 3}") // so that the first pass is not over
	tx, q := begin(x)
	tx.Todo.Freed.Push("small")
	x.Place(q.Next().Name, "small")
	tx.Todo.Freed.Push("large")
	schedulertest.Expect(t, "tried", tried(tx, q), "first")
}
