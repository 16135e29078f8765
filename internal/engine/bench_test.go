package engine_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
)

func job(i, replicas int) api.Workload {
	return api.Workload{
		Name: fmt.Sprint("job-", i), Replicas: &replicas, Resources: api.Resources{"cpu": "500m", "memory": "1Gi"},
		MaxPer: map[string]int{"host": 1}, Rules: []api.Rule{{Host: fmt.Sprint("role=r", i%4)}},
	}
}

// fleetOf has ten jobs of five replicas for each host, and half as many pending replicas as hosts.
func fleetOf(b *testing.B, hosts int) *enginetest.Leader {
	l := enginetest.New(b)
	var body api.Apply
	for i := range hosts {
		body.Hosts = append(body.Hosts, api.Host{
			Name: fmt.Sprint("h", i), Agentless: true, Resources: api.Resources{"cpu": "64", "memory": "256Gi"},
			Labels: map[string]string{"zone": fmt.Sprint("z", i%10), "role": fmt.Sprint("r", i/10%4)},
		})
	}
	for i := range hosts / 2 {
		pending := job(-i-1, 1)
		pending.Resources["cpu"] = "100"
		body.Workloads = append(body.Workloads, pending)
	}
	for i := range 10 * hosts {
		if body.Workloads = append(body.Workloads, job(1e9+i, 5)); i%hosts == hosts-1 {
			op, err := engine.ParseApply(&body)
			if err != nil {
				b.Fatal(err)
			}
			l.Engine.Do(l.Now, &engine.Request{Op: op})
			l.Commit()
			body = api.Apply{}
		}
	}
	return l
}

// BenchmarkDecide is the leader's time to place a workload and later release it, with no log.
func BenchmarkDecide(b *testing.B) {
	shapes := []struct {
		name     string
		replicas int
		adjust   func(w *api.Workload, i int)
	}{
		{"single", 1, func(*api.Workload, int) {}},
		{"single/own-selector", 1, func(w *api.Workload, i int) { w.Rules[0].Host += fmt.Sprint(", berth/host!=h", i) }},
		{"single/apart", 1, func(w *api.Workload, _ int) { w.Rules = append(w.Rules, api.Rule{Apart: "berth/workload=" + w.Name}) }},
		{"bulk", 100, func(*api.Workload, int) {}},
		{"bulk/spread", 100, func(w *api.Workload, _ int) { w.SpreadBy = []string{"zone"} }},
	}
	for _, hosts := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(hosts, "-hosts"), func(b *testing.B) {
			l := fleetOf(b, hosts)
			for _, shape := range shapes {
				b.Run(shape.name, func(b *testing.B) {
					b.ReportAllocs()
					for i := 0; b.Loop(); i++ {
						w := job(i, shape.replicas)
						shape.adjust(&w, i)
						op, _ := engine.ParsePlace(&w)
						if out := l.Engine.Do(l.Now, &engine.Request{Op: op}); out.Refusal != nil {
							b.Fatal(out.Refusal)
						}
						l.Engine.Do(l.Now, &engine.Request{Op: engine.DeleteWorkload{Name: w.Name}})
						l.Engine.TakeBatch()
					}
				})
			}
		})
	}
}
