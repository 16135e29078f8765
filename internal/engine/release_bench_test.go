package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// promptHosts answers for every placement that the engine tells to start or to stop, ten in each request.
type promptHosts struct {
	*enginetest.Leader
	health  api.Health
	answers []api.HealthReport
	longest time.Duration
}

func (h *promptHosts) timed(decide func()) {
	start := time.Now()
	decide()
	h.longest = max(h.longest, time.Since(start))
	for _, r := range h.Engine.TakeBatch().Revisions {
		for _, e := range r.Events {
			if e.Stop != nil {
				h.answers = append(h.answers, api.HealthReport{ID: e.Ended().ID, Health: api.HealthStopped})
			}
			told := e.Type == state.Placed || e.Type == state.Moved || e.Type == state.PlacementChanged
			if p := e.Placement; told && !p.Waiting && p.Health == state.Unreported {
				h.answers = append(h.answers, api.HealthReport{ID: p.ID, SpecRevision: p.SpecRevision, Health: h.health})
			}
		}
	}
}

// play carries out a command, and all that follows from it.
func (h *promptHosts) play(command string) {
	h.timed(func() { h.Do(command) })
	for len(h.answers) > 0 || h.Engine.HasBacklog(h.Now) {
		if h.Engine.HasBacklog(h.Now) {
			h.timed(func() { h.Engine.WorkOnBacklog(h.Now) })
		}
		n := min(len(h.answers), 10)
		op, _ := engine.ParseReports(&api.HealthReports{Reports: h.answers[:n]})
		h.answers = h.answers[n:]
		h.timed(func() { h.Engine.Do(h.Now, &engine.Request{Op: op}) })
	}
}

// BenchmarkRelease is the leader's time for each replica of a rollout or a job, with no log. It should not grow with the
// workload's size.
func BenchmarkRelease(b *testing.B) {
	for _, shape := range []struct {
		name, fields, change string
		perHost              int
	}{
		{"stop-first", "update: {}, maxUnavailable: 1", "data: %d", 10},
		{"stop-first/parallel", "update: {parallel: 1000}", "data: %d", 10},
		{"start-first", "update: {order: start-first}, autoPorts: [http], stopTimeout: 1m", "data: %d", 10},
		{"start-first/parallel", "update: {order: start-first, parallel: 1000}, autoPorts: [http], stopTimeout: 1m", "data: %d", 10},
		{"start-first/dense", "update: {order: start-first, parallel: 1000}, autoPorts: [http], stopTimeout: 1m", "data: %d", 1000},
		{"start-first/port", "update: {order: start-first, parallel: 100}, ports: [80], spreadBy: [zone]", "data: %d", 0},
		{"resize/dense", "update: {parallel: 1000}, stopTimeout: 1m", "resources: {cpu: 10m, memory: %dMi}", 1000},
		{"job", "job: {}, maxPer: {zone: 10}", "", 10},
	} {
		for _, replicas := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape.name, "/", replicas), func(b *testing.B) {
				h, hosts := &promptHosts{Leader: enginetest.New(b), health: api.HealthReady}, replicas+replicas/10
				if shape.perHost > 0 {
					hosts = replicas / shape.perHost
				}
				for i := range hosts {
					h.Do(fmt.Sprintf("register h%d {labels: {zone: z%d}, resources: {cpu: 64, memory: 1Pi}}", i, i%10))
				}
				put := fmt.Sprintf("put w {replicas: %d, resources: {cpu: 10m}, %s}", replicas, shape.fields)
				if shape.change == "" {
					h.health = api.HealthDone
				}
				h.play(put)
				h.longest = 0
				for i := 1; b.Loop(); i++ {
					if shape.change == "" {
						h.play("delete w")
						h.play(put)
					} else {
						h.play("patch w {" + fmt.Sprintf(shape.change, i) + "}")
					}
				}
				if w := h.Engine.Scheduler().State().Workload("w"); w.Ended == 0 && w.Rollout.Phase != state.Complete {
					b.Fatalf("it did not finish: %+v", w.Rollout)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*replicas), "µs/replica")
				b.ReportMetric(h.longest.Seconds()*1000, "ms/longest")
			})
		}
	}
}
