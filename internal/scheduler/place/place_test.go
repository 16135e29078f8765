package place_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/scheduler/place"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

func begin(x *schedulertest.Fixture) (*txn.Txn, place.Placer) {
	tx := x.Begin()
	return tx, place.New(tx, new(rank.Chooser))
}

func TestPendingReplicasTakeTheLowestNumbersAsFarAsThereIsRoom(t *testing.T) {
	for _, want := range []state.Cause{state.Requested, state.RoomAppeared} {
		x := schedulertest.New(t, "a", "b", "c")
		w := x.NewWorkload("w", "replicas: 4, ports: [80]")
		w.Gaps = []int{1}
		x.Fleet.SetWorkload("w", w)
		x.Place("w", "b")
		tx, placer := begin(x)
		if want == state.Requested {
			tx.Request("w", nil)
		}
		placer.Place(w)
		schedulertest.Expect(t, "placed", x.Placed(), "w/0@b w/2@a w/3@c")
		revision, _ := tx.Result("tester")
		schedulertest.Expect(t, "cause", revision.Events[0].Cause, want)
	}
}

func TestPerHostWorkloadGetsOneReplicaOnEachHostThatFits(t *testing.T) {
	x := schedulertest.New(t, "a", "b", "c", "closed availability: cordoned")
	w := x.PutWorkload("w", "perHost: true", "b")
	_, placer := begin(x)
	placer.Place(w)
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@b w/1@a w/2@c")
}

func TestDisplacedReplicaKeepsItsIDOnlyIfItMayReturn(t *testing.T) {
	for mayReturn, want := range map[bool]string{true: "1 on b", false: "2 on a"} {
		x := schedulertest.New(t, "a", "b availability: cordoned")
		w := x.PutWorkload("w", "", "b")
		tx, placer := begin(x)
		tx.Displace(x.State.Placement(1), txn.Reason{}, mayReturn)
		placer.Place(w)
		p := x.State.Successor(1)
		schedulertest.Expect(t, "successor", fmt.Sprint(p.ID, " on ", p.Host), want)
		schedulertest.Expect(t, "placements", x.State.PlacementCount(), 1)
		schedulertest.Expect(t, "still displaced", len(tx.Displaced("w")), 0)
	}
}

func TestDisplacedReplicaGetsAHostBeforeAPendingOne(t *testing.T) {
	x := schedulertest.New(t, "a", "b availability: cordoned")
	w := x.PutWorkload("w", "replicas: 2, ports: [80]", "b", "b")
	x.Fleet.RemovePlacement(x.State.Placement(1))
	tx, placer := begin(x)
	tx.Displace(x.State.Placement(2), txn.Reason{}, false)
	placer.Place(w)
	schedulertest.Expect(t, "placed", x.Placed(), "w/1@a")
}

func TestReplicaThatReturnsLetsItsDependentsReturn(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("app", "rules: [{near: app=db}]", "h") // the older, so it is tried first
	x.PutWorkload("db", "labels: {app: db}", "h")
	tx, placer := begin(x)
	tx.Displace(x.State.Placement(1), txn.Reason{}, true)
	tx.Displace(x.State.Placement(2), txn.Reason{}, true)
	placer.PutBackAll()
	schedulertest.Expect(t, "placed", x.Placed(), "app/0@h db/0@h")
}

func TestReplicasLeaveALostHostOnlyForAnother(t *testing.T) {
	for _, test := range []struct {
		name, fields string
		now          int64
		want, alarms string
	}{
		{"all fit", "", 0, "w/0@spare w/1@spare", "[]"},
		{"one fits", "resources: {cpu: 2}", 0, "w/1@lost w/0@spare", "[]"},
		{"none fits", "resources: {cpu: 3}", 0, "w/0@lost w/1@lost", "[]"},
		{"together", "labels: {app: w}, rules: [{near: app=w}]", 0, "w/0@spare w/1@spare", "[]"},
		{"together, and one fits", "labels: {app: w}, rules: [{near: app=w}], resources: {cpu: 2}", 0, "w/0@lost w/1@lost", "[]"},
		{"pinned", "moveAfter: never", 1 << 40, "w/0@lost w/1@lost", "[]"},
		{"before moveAfter", "moveAfter: 1m", 59_999, "w/0@lost w/1@lost", "[{w 60000}]"},
		{"at moveAfter", "moveAfter: 1m", 60_000, "w/0@spare w/1@spare", "[]"},
	} {
		x := schedulertest.New(t, "lost resources: {cpu: 8}", "spare resources: {cpu: 2}")
		w := x.PutWorkload("w", "replicas: 2, "+test.fields, "lost", "lost")
		x.SetLiveness("lost", state.Lost)
		x.Now = test.now
		tx, placer := begin(x)
		placer.Place(w)
		schedulertest.Expect(t, test.name, x.Placed(), test.want)
		schedulertest.Expect(t, test.name+": alarms", fmt.Sprint(tx.Todo.Alarms.Take()), test.alarms)
	}
}

func TestStuckReplicaDoesNotHoldUpOneInAnotherDomain(t *testing.T) {
	x := schedulertest.New(t, "a1 labels: {zone: a}", "b1 labels: {zone: b}", "b2 labels: {zone: b}")
	w := x.PutWorkload("w", "replicas: 2, maxPer: {zone: 1}", "a1", "b1")
	x.SetLiveness("a1", state.Lost)
	x.SetLiveness("b1", state.Lost)
	_, placer := begin(x)
	placer.Place(w)
	schedulertest.Expect(t, "placed", x.Placed(), "w/0@a1 w/1@b2")
}
