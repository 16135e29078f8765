package txn_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scheduler/schedulertest"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

var eventNames = map[state.EventType]string{
	state.Placed: "placed", state.Moved: "moved", state.Removed: "removed", state.PlacementChanged: "changed",
	state.HostChanged: "host", state.HostDeleted: "host deleted", state.WorkloadChanged: "workload", state.WorkloadDeleted: "workload deleted",
}

func describeEvents(r *state.Revision) string {
	if r == nil {
		return "none"
	}
	var each []string
	for _, e := range r.Events {
		text := eventNames[e.Type]
		for _, p := range []*state.Placement{e.From, e.Placement} {
			if p != nil {
				text += fmt.Sprintf(" %d@%s", p.ID, p.Host)
			}
		}
		each = append(each, strings.TrimSpace(text+" "+e.Message))
	}
	return strings.Join(each, "; ")
}

// editor changes a revision that begins with one placement, p, of the workload w on the host a.
type editor struct {
	*txn.Txn
	x *schedulertest.Fixture
	w *state.Workload
	p *state.Placement
}

func because(message string) *txn.Reason { return &txn.Reason{Message: message} }

func (e editor) add(host, why string) *state.Placement {
	p := e.NewPlacement(e.w, 1, e.Fleet.Slot(host))
	e.Add(p, because(why))
	return p
}

func (e editor) move(p *state.Placement, host, why string) *state.Placement {
	e.End(p, because(why))
	return e.Replace(e.w, p, e.Fleet.Slot(host))
}

func TestEventsTellOnlyTheNetChange(t *testing.T) {
	for _, test := range []struct {
		name           string
		edit           func(editor)
		want, stranded string
	}{
		{"added and ended", func(e editor) { e.End(e.add("b", "one"), because("two")) }, "none", ""},
		{"displaced and put back", func(e editor) {
			e.Displace(e.p, *because("one"), true)
			e.Add(e.Displaced("w")[0].Placement, nil)
		}, "none", ""},
		{"displaced", func(e editor) { e.Displace(e.p, *because("one"), true) }, "removed 1@a one", "w/0@a"},
		{"moved twice", func(e editor) { e.move(e.move(e.p, "b", "one"), "c", "two") }, "moved 1@a 3@c one", ""},
		{"added and moved", func(e editor) { e.move(e.add("b", "one"), "c", "two") }, "placed 3@c one", ""},
		{"moved and ended", func(e editor) { e.End(e.move(e.p, "b", "one"), because("two")) }, "removed 1@a one", ""},
		{"removals come first", func(e editor) {
			e.add("b", "one")
			e.End(e.p, because("two"))
		}, "removed 1@a two; placed 2@b one", ""},
		{"amended", func(e editor) {
			amended := *e.p
			amended.Unreachable = true
			e.Amend(e.p, amended, because("one"))
		}, "changed 1@a one", ""},
		{"amended to the same", func(e editor) { e.Amend(e.p, *e.p, because("one")) }, "none", ""},
		{"a host is stored before it is used, and deleted after", func(e editor) {
			e.End(e.p, because("one"))
			e.SetHost("a", nil, because(""))
			e.SetHost("d", e.x.NewHost("d", ""), because("two"))
			e.Replace(e.w, e.p, e.Fleet.Slot("d"))
			e.SetHost("d", e.x.NewHost("d", "labels: {zone: a}"), because("three"))
		}, "host two; moved 1@a 2@d one; host deleted", ""},
		{"a handover ends", func(e editor) {
			leaving, starting := e.x.HandOver(e.p, "b")
			e.Remove(starting, nil)
			e.End(leaving, because("one"))
			e.AddSuccessor(new(txn.WithoutHandover(starting)), leaving.ID, nil)
		}, "moved 1@a 2@b one", ""},
		{"a replica ends during its handover", func(e editor) {
			leaving, _ := e.x.HandOver(e.p, "b")
			e.EndReplica(leaving, because("one"))
		}, "removed 2@b one; removed 1@a one", ""},
		{"a displaced successor strands nothing", func(e editor) {
			_, starting := e.x.HandOver(e.p, "b")
			e.Displace(starting, *because("one"), true)
		}, "removed 2@b one", ""},
	} {
		x := schedulertest.New(t, "a", "b", "c")
		w := x.PutWorkload("w", "replicas: 2", "a")
		tx := x.Begin()
		test.edit(editor{tx, x, w, x.State.Placement(1)})
		revision, stranded := tx.Result("tester")
		schedulertest.Expect(t, test.name, describeEvents(revision), test.want)
		schedulertest.Expect(t, test.name+": stranded", schedulertest.Describe(slices.Values(stranded)), test.stranded)
	}
}

func TestEventsTakeAnotherStateToTheSameRecords(t *testing.T) {
	for seed := range uint64(40) {
		x, follower := schedulertest.New(t), schedulertest.New(t)
		r := rand.New(rand.NewPCG(seed, 0))
		x.Populate(r, 4, 2)
		follower.Populate(rand.New(rand.NewPCG(seed, 0)), 4, 2)
		tx := x.Begin()
		for range 30 {
			edit(r, x, tx)
		}
		revision, _ := tx.Result("tester")
		if err := follower.State.ApplyBatch(&state.Batch{Revisions: []*state.Revision{revision}}); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !reflect.DeepEqual(records(follower.State), records(x.State)) {
			t.Fatalf("seed %d: the events give %s, want %s", seed, follower.Placed(), x.Placed())
		}
	}
}
