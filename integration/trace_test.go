package integration

import (
	"encoding/csv"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
)

// traced is a host's capacity or a task's needs, in the trace's own units.
type traced struct {
	name                            string
	cpuMillis, memoryMiB, gpuMillis int
	models                          []string // a host's card type, or those a task allows
}

func (x traced) resources() api.Resources {
	quantity := func(n int, unit string) api.Quantity { return api.Quantity(strconv.Itoa(n) + unit) }
	return api.Resources{"cpu": quantity(x.cpuMillis, "m"), "memory": quantity(x.memoryMiB, "Mi"), "gpu": quantity(x.gpuMillis, "m")}
}

// obstacle is the first thing that keeps a task off a host, or "".
func (x traced) obstacle(host *traced) api.Obstacle {
	switch {
	case len(x.models) > 0 && (len(host.models) == 0 || !slices.Contains(x.models, host.models[0])):
		return api.ObstacleHostRule
	case x.cpuMillis > host.cpuMillis || x.memoryMiB > host.memoryMiB || x.gpuMillis > host.gpuMillis:
		return api.ObstacleResources
	}
	return ""
}

func readTrace(t testing.TB) (hosts, tasks []traced) {
	rows := func(name string) [][]string {
		file := must(os.Open(testData(t, "trace/"+name)))(t)
		defer file.Close()
		return must(csv.NewReader(file).ReadAll())(t)[1:]
	}
	number := func(text string) int { return must(strconv.Atoi(text))(t) }
	models := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '|' }) }
	for _, r := range rows("openb_node_list_all_node.csv") {
		hosts = append(hosts, traced{r[0], number(r[1]), number(r[2]), 1000 * number(r[3]), models(r[4])})
	}
	for _, r := range rows("openb_pod_list_gpuspec33.csv") {
		tasks = append(tasks, traced{r[0], number(r[1]), number(r[2]), number(r[3]) * number(r[4]), models(r[5])})
	}
	return hosts, tasks
}

// The trace is Alibaba's GPU cluster of 2023, from Weng et al., "Beware of Fragmentation: Scheduling
// GPU-Sharing Workloads with Fragmentation Gradient Descent", USENIX ATC 2023. The test keeps its
// own books of what each host has left, and holds every answer to them.
func TestARealFleetsTasksSurviveTheLeadersDeathAndARestart(t *testing.T) {
	hosts, tasks := readTrace(t)
	c := startCluster(t, 3, patientLiveness...)
	free := map[string]*traced{}
	for i, h := range hosts {
		report := api.Report{Resources: h.resources()}
		if len(h.models) > 0 {
			report.Labels = map[string]string{"model": h.models[0]}
		}
		must(c.api.Register(c.ctx, h.name, report))(t)
		free[h.name] = &hosts[i]
	}

	leader, _ := c.leader()
	placed, spent := map[string]api.Placement{}, time.Duration(0)
	for i, task := range tasks {
		if i == len(tasks)/2 {
			leader.Signal(syscall.SIGKILL) // it does not wait, so the next request meets the leader dying
		}
		w := api.Workload{Name: task.name, Resources: task.resources()}
		if len(task.models) > 0 {
			w.Rules = []api.Rule{{Host: "model in (" + strings.Join(task.models, ",") + ")"}}
		}
		began := time.Now()
		result, err := c.api.Place(c.ctx, w)
		spent += time.Since(began)
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNoFit {
			wantTrueReasons(t, task, hosts, problem.Reasons)
			continue
		}
		check(t, err)
		host := free[result.Placements[0].Host]
		if obstacle := task.obstacle(host); obstacle != "" || len(result.Placements) != 1 {
			t.Fatalf("%s was placed in spite of %s: %+v", task.name, obstacle, result.Placements)
		}
		host.cpuMillis, host.memoryMiB, host.gpuMillis = host.cpuMillis-task.cpuMillis, host.memoryMiB-task.memoryMiB, host.gpuMillis-task.gpuMillis
		placed[task.name] = result.Placements[0]
	}
	t.Logf("%d hosts; of %d tasks, %d placed and %d refused; %.0f requests a second from one caller",
		len(hosts), len(tasks), len(placed), len(tasks)-len(placed), float64(len(tasks))/spent.Seconds())
	if leader.Running() {
		t.Fatal("the leader was not killed")
	}

	before := c.audit()
	c.Close()
	c.startAll()
	placements := c.placements()
	for _, p := range placements {
		if want := placed[p.Workload]; p.ID != want.ID || p.Host != want.Host {
			t.Fatalf("after the restart there is %+v, where the answer was %+v", p, want)
		}
	}
	if after := c.audit(); len(placements) != len(placed) || after.Digest != before.Digest {
		t.Errorf("after the restart there are %d of %d placements, or another digest", len(placements), len(placed))
	}
}

func wantTrueReasons(t *testing.T, task traced, hosts []traced, reasons []api.Reason) {
	t.Helper()
	counts := map[api.Obstacle]int{}
	for i := range hosts {
		counts[task.obstacle(&hosts[i])]++
	}
	for _, r := range reasons {
		counts[r.Code] -= r.Hosts
	}
	for obstacle, unexplained := range counts {
		if unexplained != 0 {
			t.Fatalf("%s was refused with %+v, which is off by %d hosts for %q", task.name, reasons, unexplained, obstacle)
		}
	}
}
