package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// hostsInZones has so many hosts of two cores, in ten zones.
func hostsInZones(t *testing.T, count int) *enginetest.Leader {
	l := enginetest.New(t)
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

// promptly fails a test if some work takes seconds. The limit is loose, so that a busy machine does not reach it.
func promptly(t *testing.T, what string, work func()) {
	t.Helper()
	began := time.Now()
	if work(); time.Since(began) > 10*time.Second {
		t.Errorf("%s took %s", what, time.Since(began))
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

func TestALargeGroupWithAPinnedMemberIsNotTriedOnEveryHost(t *testing.T) {
	l := hostsInZones(t, 1000)
	l.Do("apply {workloads: [{name: a, replicas: 3999, resources: {cpu: 500m}, group: {name: g, size: 2}}, " +
		"{name: b, moveAfter: never, resources: {cpu: 500m}, group: {name: g, size: 2}}]}")
	promptly(t, "the search for victims", func() { l.Do("put urgent {priority: 5, whenFull: preempt, resources: {cpu: 1}}") })
	if placed := working(l).Progress("a").Placed; placed != 3999 {
		t.Errorf("the group has %d replicas of a left", placed)
	}
}

// ring declares a group in which each workload must be in the zone of the next.
func ring(size int, cpu string) string {
	var members []string
	for i := range size {
		members = append(members, fmt.Sprintf("{name: m%d, group: {name: g, size: %d}, resources: {cpu: %s}, rules: [{near: berth/workload=m%d, by: zone}]}", i, size, cpu, (i+1)%size))
	}
	return "apply {workloads: [" + strings.Join(members, ", ") + "]}"
}

func TestTheMembersOfALargeGroupShareOneTryWhenTheirZoneIsLost(t *testing.T) {
	l := hostsInZones(t, 1000)
	l.Do(ring(1000, "200m"))
	lost := "lose h1" // so that the next zone is too small
	for i := 0; i < 1000; i += 10 {
		lost += fmt.Sprint(" h", i)
	}
	promptly(t, "moving the group", func() { l.Do(lost) })
	if progress := working(l).Progress("m0"); progress.Placed != 1 || progress.Unreachable != 0 {
		t.Errorf("m0 has %+v", progress)
	}
}

func TestTheMembersOfALargeGroupShareOneExplanation(t *testing.T) {
	l := hostsInZones(t, 300)
	l.Do(ring(500, "1"))
	promptly(t, "explaining every member", func() {
		for w := range working(l).Workloads() {
			if reasons := l.Engine.Scheduler().Reasons(w); !strings.Contains(reasons[0].Message, "its 500 replicas together") {
				t.Fatalf("%s has %+v", w.Name, reasons)
			}
		}
	})
	l.Do("put filler {replicas: 200, resources: {cpu: 1}}")
	if reasons := l.Engine.Scheduler().Reasons(working(l).Workload("m0")); !strings.Contains(reasons[0].Message, "resources for 400") {
		t.Errorf("after a change, m0 has %+v", reasons)
	}
}

func TestVictimsFromThousandsOfTeams(t *testing.T) {
	l := hostsInZones(t, 2000)
	for i := range 8000 {
		l.Do(fmt.Sprintf("team t%d {quota: {cpu: 1}}", i))
		l.Do(fmt.Sprintf("put batch%d {team: t%d, resources: {cpu: 500m}}", i, i))
	}
	promptly(t, "preempting", func() { l.Do("place urgent {priority: 5, whenFull: preempt, replicas: 2000, resources: {cpu: 2}}") })
	if placed := working(l).Progress("urgent").Placed; placed != 2000 {
		t.Errorf("%d replicas are placed", placed)
	}
}

func TestATakerGivesUpOnALongChainOfNeighboursThatEndsInAPin(t *testing.T) {
	l := hostsInZones(t, 1000)
	l.Do("put m0 {resources: {cpu: 200m}}")
	for i := 1; i < 1000; i++ {
		l.Do(fmt.Sprintf("put m%d {resources: {cpu: 200m}, rules: [{near: berth/workload=m%d, by: zone}]}", i, i-1))
	}
	l.Do("patch m999 {moveAfter: never}")
	l.Do("put filler {priority: 9, replicas: 900, resources: {cpu: 2}}")
	promptly(t, "the search for victims", func() {
		out := l.Do("put urgent {priority: 5, whenFull: preempt, resources: {cpu: 2}}")
		if warnings := out.Result(t.Context(), working(l)).Warnings; !strings.Contains(fmt.Sprint(warnings), "gave up") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}
