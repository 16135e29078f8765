package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// hostsInZones has so many hosts of two cores, in ten zones.
func hostsInZones(tb testing.TB, count int) *enginetest.Leader {
	l := enginetest.New(tb)
	for i := range count {
		l.Do(fmt.Sprintf("register h%d {labels: {zone: z%d}, resources: {cpu: 2}}", i, i%10))
	}
	return l
}

func working(l *enginetest.Leader) *state.State { return l.Engine.Scheduler().State() }

func TestALargeTakerTakesTheLowestPrioritiesOverSeveralRevisions(t *testing.T) {
	const hosts, takers = 3000, 2000
	for _, fields := range []string{"", ", spreadBy: [zone]", ", ports: [80]"} {
		l := hostsInZones(t, hosts)
		for i := range hosts {
			l.Do(fmt.Sprintf("put batch%d {priority: %d, resources: {cpu: 2}}", i, -(i * 7 % hosts)))
		}
		l.Do(fmt.Sprintf("put urgent {replicas: %d, priority: 1, whenFull: preempt, resources: {cpu: 2}%s}", takers, fields))
		if placed := working(l).Progress("urgent").Placed; placed == 0 || placed == takers {
			t.Errorf("the first revision placed %d, and should stop part way", placed)
		}
		emptyBacklog(l)
		for w := range working(l).Workloads() {
			if stays := w.Spec.Priority > takers-hosts; stays != (working(l).Progress(w.Name).Placed == w.Spec.Replicas) {
				t.Fatalf("with %q, %s at priority %d has %+v", fields, w.Name, w.Spec.Priority, working(l).Progress(w.Name))
			}
		}
	}
}

func putMany(l *enginetest.Leader, count int, fields string) {
	for i := range count {
		l.Do(fmt.Sprintf("put waiter%d {priority: 5, %s}", i, strings.Replace(fields, "N", fmt.Sprint(i), 1)))
	}
	emptyBacklog(l)
}

func TestAFreedHostThatCannotHelpWakesNoGroupAndNoHolder(t *testing.T) {
	for _, fields := range []string{
		"replicas: 21, resources: {cpu: 2}, group: {name: gN, size: 1}", // one more than the fleet has room for
		"resources: {cpu: 3}, whenFull: hold",
		"resources: {cpu: 3}, whenFull: preempt",
	} {
		l := hostsInZones(t, 20)
		putMany(l, 3000, fields) // more than one revision could try
		l.Do("put small {resources: {cpu: 1}}")
		if l.Do("delete small"); l.Engine.HasBacklog(l.Now) {
			t.Errorf("a freed host woke those with %s", fields)
		}
		if l.Do("register large {resources: {cpu: 3}}"); working(l).Progress("waiter0").Placed == 0 {
			t.Errorf("a host that helps did not place the first with %s", fields)
		}
	}
}

func TestManyGroupsThatOnlyTheirRulesHoldBackAreTriedByTheClock(t *testing.T) {
	l := hostsInZones(t, 100)
	putMany(l, 500, "replicas: 11, maxPer: {zone: 1}, group: {name: gN, size: 1}")
	for round := range 2 { // the first few were not costly when they came
		l.Do("put small {resources: {cpu: 1}}")
		if l.Do("delete small"); round == 1 && l.Engine.HasBacklog(l.Now) {
			t.Error("a freed host woke them")
		}
		emptyBacklog(l)
	}
	l.Do("register h100 {labels: {zone: z10}}")
	l.Do("wait 1m")
	emptyBacklog(l)
	if placed := working(l).PlacementCount(); placed != 500*11 {
		t.Errorf("a minute after they could all start, %d replicas are placed", placed)
	}
}

func TestAGroupOfAnySizeCanBeAVictim(t *testing.T) {
	l := hostsInZones(t, 1)
	l.Do("apply {workloads: [{name: a, resources: {cpu: 2}, group: {name: g, size: 2}}, {name: b, replicas: 10000, group: {name: g, size: 2}}]}")
	l.Do("put urgent {priority: 5, whenFull: preempt, resources: {cpu: 1}}")
	if st := working(l); st.Progress("urgent").Placed != 1 || st.PlacementCount() != 1 {
		t.Errorf("urgent has %+v, among %d placements", st.Progress("urgent"), st.PlacementCount())
	}
}
