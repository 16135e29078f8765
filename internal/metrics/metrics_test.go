package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	gometrics "github.com/hashicorp/go-metrics/compat"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/metrics"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

func metricsOf(committed *state.Published) *metrics.Metrics {
	return metrics.New(metrics.Sources{Committed: committed, Status: func(context.Context) api.Status { return api.Status{} }, Writer: func() metrics.Writer { return metrics.Writer{} }}, hclog.NewNullLogger())
}

func scrape(m *metrics.Metrics) string {
	answer := httptest.NewRecorder()
	m.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func wantLines(t *testing.T, m *metrics.Metrics, lines ...string) {
	t.Helper()
	exposition := scrape(m)
	for _, line := range lines {
		if !strings.Contains(exposition, "\n"+line+"\n") {
			t.Errorf("a scrape lacks %s", line)
		}
	}
}

// constants returns the values that a file of package api gives to a type.
func constants(t *testing.T, file, kind string) (values []string) {
	source, err := os.ReadFile("../../api/" + file)
	for _, match := range regexp.MustCompile(`\s`+kind+` = "(.+?)"`).FindAllSubmatch(source, -1) {
		values = append(values, string(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("%s has no %s: %v", file, kind, err)
	}
	return values
}

func TestEveryValueThatTheAPIKnowsStartsAtZero(t *testing.T) {
	var lines []string
	for _, code := range constants(t, "problem.go", "Code") {
		if api.Code(code) != api.CodeUnreachable {
			lines = append(lines, fmt.Sprintf("berth_refusals_total{code=%q} 0", code))
		}
	}
	for _, obstacle := range constants(t, "explain.go", "Obstacle") {
		lines = append(lines, fmt.Sprintf("berth_no_fit_refusals_total{obstacle=%q} 0", obstacle))
	}
	for _, cause := range constants(t, "event.go", "Cause") {
		lines = append(lines, fmt.Sprintf("berth_moves_total{reason=%q} 0", cause))
	}
	for _, hostState := range constants(t, "host.go", "HostState") {
		for _, availability := range constants(t, "host.go", "Availability") {
			lines = append(lines, fmt.Sprintf("berth_cluster_hosts{availability=%q,state=%q} 0", availability, hostState))
		}
	}
	wantLines(t, metricsOf(state.NewPublished()), lines...)
}

func TestAnEventCountsUnderTheReasonThatWatchersSee(t *testing.T) {
	m, r := metricsOf(state.NewPublished()), new(state.Revision)
	var lines []string
	for cause := range len(constants(t, "event.go", "Cause")) {
		for range cause + 1 {
			r.Events = append(r.Events, state.Event{Type: state.Moved, Cause: state.Cause(cause), Placement: new(state.Placement)})
		}
		shown := view.Revision(r, view.Filter{}).Events
		lines = append(lines, fmt.Sprintf("berth_moves_total{reason=%q} %d", shown[len(shown)-1].Reason, cause+1))
	}
	m.Committed(&state.Batch{Revisions: []*state.Revision{r}}, time.Millisecond)
	wantLines(t, m, lines...)
}

func TestANoFitCountsUnderWhatStoppedTheNearestHosts(t *testing.T) {
	l := enginetest.New(t)
	m := metricsOf(l.FSM.Published)
	m.Refused(&api.Problem{Code: api.CodeNoFit})
	l.Do("register a")
	l.Do("register b")
	l.Do("register pool {labels: {pool: small}}")
	m.Refused(l.Do("place w {resources: {cpu: 1}, rules: [{host: pool=small}]}").Refusal)
	wantLines(t, m, `berth_refusals_total{code="no-fit"} 2`, `berth_no_fit_refusals_total{obstacle="none"} 1`, `berth_no_fit_refusals_total{obstacle="resources"} 1`)
}

func TestTheFleetsFiguresFollowTheState(t *testing.T) {
	l := enginetest.New(t)
	m := metricsOf(l.FSM.Published)
	for _, host := range []string{"a", "b", "c", "d"} {
		l.Do("register " + host)
	}
	l.Do("declare e")
	l.Do("put wide {replicas: 5, maxPer: {host: 1}}")
	l.Do("put everywhere {perHost: true, resources: {gpu: 1}}")
	l.Commit()
	wantLines(t, m, "berth_cluster_pending_replicas 5", "berth_cluster_placements 4", "berth_cluster_unreachable_replicas 0", "berth_cluster_brake 0")

	l.Do("lose a")
	l.Do("suspect b c d")
	l.Commit()
	wantLines(t, m, "berth_cluster_pending_replicas 1", "berth_cluster_unreachable_replicas 1", "berth_cluster_brake 1",
		`berth_cluster_hosts{availability="active",state="lost"} 1`, `berth_cluster_hosts{availability="active",state="suspect"} 3`,
		`berth_cluster_hosts{availability="active",state="declared"} 1`)
}

func TestHealthRolloutsAndJobsAreCounted(t *testing.T) {
	l := enginetest.New(t)
	m := metricsOf(l.FSM.Published)
	var lines []string
	for _, name := range constants(t, "rollout.go", "RolloutState") {
		lines = append(lines, fmt.Sprintf("berth_cluster_rollouts{state=%q} 0", name))
	}
	wantLines(t, m, lines...)
	for _, line := range []string{
		"register a", "put web {replicas: 3, update: {}}", "put build {replicas: 3, job: {}}", "put db {stopTimeout: 1m}", "put big {update: {}, resources: {gpu: 1}}",
		"ready web/0", "ready web/1", "report web/2 {health: unready}", "pause web",
		"report build/0 {health: done}", "report build/1 {health: done}", "report build/2 {health: failed}", "delete db", "put db {}",
	} {
		l.Do(line)
	}
	l.Commit()
	wantLines(t, m, "berth_cluster_serving_placements 2", "berth_cluster_unready_placements 1", "berth_cluster_waiting_placements 1", "berth_cluster_stopping_placements 1",
		`berth_cluster_rollouts{state="paused"} 1`, `berth_cluster_rollouts{state="blocked"} 1`, `berth_cluster_rollouts{state="rolling"} 0`,
		`berth_cluster_job_replicas{outcome="done"} 2`, `berth_cluster_job_replicas{outcome="failed"} 1`)
	l.Do("lose a")
	l.Commit()
	wantLines(t, m, "berth_cluster_serving_placements 0")
	l.Do("delete web")
	l.Commit()
	wantLines(t, m, "berth_cluster_serving_placements 0", "berth_cluster_unready_placements 0")
}

func TestTeamsShowUseAgainstQuotaInBoundedSeries(t *testing.T) {
	l := enginetest.New(t)
	m := metricsOf(l.FSM.Published)
	l.Do("register a {resources: {cpu: 4, disk: 4}}")
	l.Do("team ml {quota: {cpu: 3, gpu: 0}, maxReplicas: 5}")
	l.Do("put web {team: ml, replicas: 3, resources: {cpu: 500m, disk: 1}}")
	l.Commit()
	wantLines(t, m, "berth_cluster_teams 1", `berth_cluster_team_replicas{team="ml"} 3`, `berth_cluster_team_max_replicas{team="ml"} 5`,
		`berth_cluster_team_used{resource="cpu",team="ml"} 1.5`, `berth_cluster_team_quota{resource="cpu",team="ml"} 3`,
		`berth_cluster_team_used{resource="gpu",team="ml"} 0`, `berth_cluster_team_quota{resource="gpu",team="ml"} 0`)
	if strings.Contains(scrape(m), `"disk"`) {
		t.Error("a resource that is in no quota became a label")
	}
	for i := range 6000 {
		l.Do(fmt.Sprint("team t", i))
	}
	l.Commit()
	wantLines(t, m, "berth_cluster_teams 6001")
	if series := strings.Count(scrape(m), `team="`); series != 5000 {
		t.Errorf("%d series name a team", series)
	}
}

func TestPreemptionsAndHoldsAreCounted(t *testing.T) {
	st, committed := state.New(), state.NewPublished()
	held := &state.Host{Name: "a", Hold: &state.Hold{Workload: "big"}}
	held.Derive()
	st.PutHost(held)
	committed.Publish(st)
	m, r := metricsOf(committed), new(state.Revision)
	for _, kind := range []state.EventType{state.Removed, state.Removed, state.Moved, state.Placed} {
		r.Events = append(r.Events, state.Event{Type: kind, Cause: state.Preempted})
	}
	m.Committed(&state.Batch{Revisions: []*state.Revision{r}}, time.Millisecond)
	wantLines(t, m, "berth_preemptions_total 3", "berth_cluster_held_hosts 1")
}

func TestRaftsTimesAreInSeconds(t *testing.T) {
	m := metricsOf(state.NewPublished())
	sum := func() (seconds float64) {
		_, after, _ := strings.Cut(scrape(m), "\nberth_raft_snapshot_restore_duration_seconds_sum ")
		_, _ = fmt.Sscan(after, &seconds) // a miss leaves zero
		return seconds
	}
	before := sum()
	gometrics.MeasureSince([]string{"raft", "fsm", "restore"}, time.Now().Add(-time.Minute))
	if took := sum() - before; took < 60 || took > 120 {
		t.Errorf("a minute was counted as %v", took)
	}
}

// The sink is chosen once in a process, so this test runs in one of its own.
func TestAProgramKeepsItsOwnSink(t *testing.T) {
	const inChild = "BERTH_TEST_OWN_SINK"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	own, err := gometrics.NewGlobal(gometrics.DefaultConfig("program"), new(gometrics.BlackholeSink))
	if exposition := scrape(metricsOf(state.NewPublished())); err != nil || gometrics.Default() != own || strings.Contains(exposition, "\nberth_raft_") {
		t.Errorf("the program's sink was replaced, or Raft's series are shown with nothing to feed them: %v", err)
	}
}

// Every scrape finds a new revision, among 10,000 hosts and 100,000 workloads.
func BenchmarkScrape(b *testing.B) {
	for name, fields := range map[string]string{"placed": "replicas: 1", "pending": "resources: {gpu: 1}"} {
		b.Run(name, func(b *testing.B) {
			l := enginetest.New(b)
			for i := range 100_000 {
				l.Do(fmt.Sprintf("put w%d {%s}", i, fields))
			}
			for i := range 10_000 {
				l.Do(fmt.Sprint("register h", i))
			}
			for i := range 10 {
				l.Do(fmt.Sprintf("put everywhere%d {perHost: true}", i))
			}
			for l.Engine.HasBacklog(l.Now) {
				l.Engine.WorkOnBacklog(l.Now)
			}
			l.Commit()
			for b.Loop() {
				scrape(metricsOf(l.FSM.Published))
			}
		})
	}
}

func BenchmarkRaftSample(b *testing.B) {
	metricsOf(state.NewPublished())
	for began := time.Now(); b.Loop(); {
		gometrics.MeasureSince([]string{"raft", "boltdb", "storeLogs"}, began)
	}
}
