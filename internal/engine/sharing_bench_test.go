package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
)

// fullFleet has 10,000 hosts with 100,000 placements of five priorities, and 4 cores free on each.
func fullFleet(b *testing.B) *enginetest.Leader {
	l := enginetest.New(b)
	for i := range 10_000 {
		l.Do(fmt.Sprintf("register h%d {labels: {zone: z%d}, resources: {cpu: 64, memory: 256Gi}}", i, i%10))
	}
	for i := range 20_000 {
		l.Do(fmt.Sprintf("put batch%d {replicas: 5, priority: %d, resources: {cpu: 6, memory: 1Gi}}", i, i%5))
	}
	emptyBacklog(l)
	return l
}

func emptyBacklog(l *enginetest.Leader) {
	for l.Engine.HasBacklog(l.Now) {
		l.Engine.WorkOnBacklog(l.Now)
	}
	l.Engine.TakeBatch()
}

// BenchmarkPreempt is the leader's time for a request that preempts, and for its victims' return when it is deleted.
func BenchmarkPreempt(b *testing.B) {
	l := fullFleet(b)
	for _, shape := range []struct{ name, fields string }{
		{"one", "replicas: 1"},
		{"thousand", "replicas: 1000"},
		{"spread", "replicas: 100, spreadBy: [zone], maxSkew: {zone: 1}"},
		{"apart", "replicas: 10, rules: [{apart: berth/workload=urgent, by: zone}]"},
		{"group", "replicas: 100, group: {name: g, size: 1}"},
		{"together", "replicas: 100, group: {name: g, size: 1}, rules: [{near: berth/workload=urgent, by: zone}]"},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var taking time.Duration
			for b.Loop() {
				began := time.Now()
				if out := l.Do("place urgent {priority: 9, whenFull: preempt, resources: {cpu: 16}, " + shape.fields + "}"); out.Refusal != nil {
					b.Fatal(out.Refusal)
				}
				taking += time.Since(began)
				l.Do("delete urgent")
				emptyBacklog(l)
			}
			b.ReportMetric(taking.Seconds()*1000/float64(b.N), "ms/taking")
		})
	}
}

// BenchmarkBesideWaiters is the leader's time to place and delete a small workload, while 5,000 others wait.
func BenchmarkBesideWaiters(b *testing.B) {
	l := fullFleet(b)
	for _, kind := range []struct{ name, fields string }{
		{"none", "replicas: 0"},
		{"groups", "replicas: 2, resources: {cpu: 32}, group: {name: gN, size: 1}"},
		{"large groups", "replicas: 50, resources: {cpu: 4}, maxPer: {zone: 4}, group: {name: gN, size: 1}"},
		{"holders", "resources: {cpu: 32}, whenFull: hold"},
		{"holders that cannot", "resources: {cpu: 65}, whenFull: hold"},
	} {
		b.Run(kind.name, func(b *testing.B) {
			began := time.Now()
			for i := range 5000 {
				l.Do(fmt.Sprintf("put waiter%d {priority: 5, %s}", i, strings.Replace(kind.fields, "N", fmt.Sprint(i), 1)))
			}
			emptyBacklog(l)
			arriving := time.Since(began)
			for b.Loop() {
				l.Do("place small {resources: {cpu: 500m}}")
				l.Do("delete small")
				emptyBacklog(l)
			}
			b.ReportMetric(arriving.Seconds()*1000/5000, "ms/waiter")
			for i := range 5000 {
				l.Do(fmt.Sprint("delete waiter", i))
			}
		})
	}
}

// BenchmarkFirstPreemption is the time of a new leader's first preemption, for which it looks at every placement.
func BenchmarkFirstPreemption(b *testing.B) {
	l := fullFleet(b)
	parsed, err := spec.ParseWorkload(&api.Workload{Priority: 9, WhenFull: api.WhenFullPreempt, Resources: api.Resources{"cpu": "16"}})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		b.StopTimer()
		plan := scheduler.New(working(l).Fork()).Begin(1)
		b.StartTimer()
		plan.PutWorkload("urgent", "", parsed)
		plan.Settle()
	}
}
