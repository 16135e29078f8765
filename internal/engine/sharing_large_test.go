package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// largeCases are small requests that would cost seconds if some step of them were quadratic. The test checks their
// results, and the benchmark times that step.
var largeCases = []struct {
	name string
	run  func(t testing.TB, timed func(work func()))
}{
	{"ALargeGroupWithAPinnedMemberIsNotTriedOnEveryHost", aLargeGroupWithAPinnedMemberIsNotTriedOnEveryHost},
	{"TheMembersOfALargeGroupShareOneTryWhenTheirZoneIsLost", theMembersOfALargeGroupShareOneTryWhenTheirZoneIsLost},
	{"TheMembersOfALargeGroupShareOneExplanation", theMembersOfALargeGroupShareOneExplanation},
	{"VictimsFromThousandsOfTeams", victimsFromThousandsOfTeams},
	{"ATakerGivesUpOnALongChainOfNeighboursThatEndsInAPin", aTakerGivesUpOnALongChainOfNeighboursThatEndsInAPin},
}

func TestLargeCasesOfSharing(t *testing.T) {
	for _, c := range largeCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t, func(work func()) { work() })
		})
	}
}

func BenchmarkLargeCasesOfSharing(b *testing.B) {
	for _, c := range largeCases {
		b.Run(c.name, func(b *testing.B) {
			var spent time.Duration
			for b.Loop() {
				c.run(b, func(work func()) {
					began := time.Now()
					work()
					spent += time.Since(began)
				})
			}
			b.ReportMetric(spent.Seconds()*1000/float64(b.N), "ms/step")
		})
	}
}

func aLargeGroupWithAPinnedMemberIsNotTriedOnEveryHost(t testing.TB, timed func(work func())) {
	l := hostsInZones(t, 1000)
	l.Do("apply {workloads: [{name: a, replicas: 3999, resources: {cpu: 500m}, group: {name: g, size: 2}}, " +
		"{name: b, moveAfter: never, resources: {cpu: 500m}, group: {name: g, size: 2}}]}")
	timed(func() { l.Do("put urgent {priority: 5, whenFull: preempt, resources: {cpu: 1}}") })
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

func theMembersOfALargeGroupShareOneTryWhenTheirZoneIsLost(t testing.TB, timed func(work func())) {
	l := hostsInZones(t, 1000)
	l.Do(ring(1000, "200m"))
	lost := "lose h1" // so that the next zone is too small
	for i := 0; i < 1000; i += 10 {
		lost += fmt.Sprint(" h", i)
	}
	timed(func() { l.Do(lost) })
	if progress := working(l).Progress("m0"); progress.Placed != 1 || progress.Unreachable != 0 {
		t.Errorf("m0 has %+v", progress)
	}
}

func theMembersOfALargeGroupShareOneExplanation(t testing.TB, timed func(work func())) {
	l := hostsInZones(t, 300)
	l.Do(ring(500, "1"))
	timed(func() {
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

func victimsFromThousandsOfTeams(t testing.TB, timed func(work func())) {
	l := hostsInZones(t, 2000)
	for i := range 8000 {
		l.Do(fmt.Sprintf("team t%d {quota: {cpu: 1}}", i))
		l.Do(fmt.Sprintf("put batch%d {team: t%d, resources: {cpu: 500m}}", i, i))
	}
	timed(func() { l.Do("place urgent {priority: 5, whenFull: preempt, replicas: 2000, resources: {cpu: 2}}") })
	if placed := working(l).Progress("urgent").Placed; placed != 2000 {
		t.Errorf("%d replicas are placed", placed)
	}
}

func aTakerGivesUpOnALongChainOfNeighboursThatEndsInAPin(t testing.TB, timed func(work func())) {
	l := hostsInZones(t, 1000)
	l.Do("put m0 {resources: {cpu: 200m}}")
	for i := 1; i < 1000; i++ {
		l.Do(fmt.Sprintf("put m%d {resources: {cpu: 200m}, rules: [{near: berth/workload=m%d, by: zone}]}", i, i-1))
	}
	l.Do("patch m999 {moveAfter: never}")
	l.Do("put filler {priority: 9, replicas: 900, resources: {cpu: 2}}")
	timed(func() {
		out := l.Do("put urgent {priority: 5, whenFull: preempt, resources: {cpu: 2}}")
		if warnings := out.Result(t.Context(), working(l)).Warnings; !strings.Contains(fmt.Sprint(warnings), "gave up") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}
