package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
)

func TestAMixedClusterRefusesEachNewFieldAndTakesReports(t *testing.T) {
	t.Parallel()
	c := startMixed(t, []string{binary, binary, released(t, "berth")}, patientLiveness...)
	leader, follower, old := c.Servers[0], c.Servers[1], c.Servers[2]
	c.makeLeader(leader)
	c.declare("h1")
	c.berth("place", "web", "--handover", "1h")
	must(c.api.Register(c.ctx, "h2", api.Report{Address: "192.0.2.2"}))(t)

	type request struct{ method, path, body string }
	refused := []request{
		{"PUT", "/v1/hosts/h3", `{"address":"192.0.2.3"}`},
		{"PUT", "/v1/hosts/h3", `{"reservedPorts":[22]}`},
		{"POST", "/v1/hosts/h1/drain", `{"deadline":"1h"}`},
		{"POST", "/v1/apply", `{"workloads":[{"name":"plain"},{"name":"rolled","update":{}}]}`},
		{"PATCH", "/v1/workloads/web", `{"maxUnavailable":1}`},
		{"POST", "/v1/placements", `{"job":{}}`},
	}
	for _, fields := range []string{
		`"update":{}`, `"maxUnavailable":0`, `"stopTimeout":"5s"`, `"stopTimeout":"5s","stopIfCutOff":"20s"`, `"job":{}`, `"autoPorts":["http"]`,
	} {
		refused = append(refused, request{"PUT", "/v1/workloads/new", "{" + fields + "}"})
	}
	before := c.audit()
	for _, r := range refused {
		for _, query := range []string{"", "?dryRun=true"} {
			status, answer, err := send(c.ctx, follower, r.method, r.path+query, r.body)
			if check(t, err); status != http.StatusConflict || !strings.Contains(answer, `"old-servers"`) || !strings.Contains(answer, old.Name) {
				t.Errorf("%+v%s was answered %d %s", r, query, status, answer)
			}
		}
	}
	if _, err := c.api.Register(c.ctx, "h2", api.Report{ReservedPorts: []api.Port{"22"}}); !errors.Is(err, api.CodeOldServers) {
		t.Errorf("an agent's reservedPorts gave %v", err)
	}
	for _, health := range []api.Health{api.HealthReady, api.HealthUnready} {
		must(c.api.Report(c.ctx, []api.HealthReport{{ID: 1, Health: health, Message: "not stored"}}))(t)
	}
	if after := c.audit(); after.Revision != before.Revision || after.Digest != before.Digest {
		t.Errorf("the state went from %+v to %+v", before, after)
	}

	c.berth("drain", "h1")
	c.awaitPlacements("web", "h1 leaving", "h2 starting")
	must(c.api.Report(c.ctx, []api.HealthReport{{ID: 2, Health: api.HealthReady}}))(t)
	if got := c.placements(); len(got) != 1 || got[0].Host != "h2" || got[0].Health != "" || got[0].Address != "" {
		t.Errorf("the report left %+v", got)
	}
	c.audit()
	c.awaitFormat(1, leader, follower)
	if !old.Running() {
		t.Error("the old server has stopped")
	}
}

func TestTheLastReleasesAgentDrivesARollout(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := startCluster(t, 1, patientLiveness...)
	c.Binary = old
	hook, _ := c.startRecorder("h1", `! tail -n 1 lists | grep -q '"bad"'`)
	awaitRollout := func(want api.RolloutState) {
		t.Helper()
		c.await(func() error {
			if status := must(c.api.Workload(c.ctx, "web"))(t).Status; status.Rollout.State != want || status.Serving != 2 {
				return fmt.Errorf("%d serve, and the rollout is %+v", status.Serving, status.Rollout)
			}
			return nil
		})
	}
	for _, step := range []struct {
		data, runs string
		update     api.Update
		want       api.RolloutState
	}{
		{`"one"`, `"one"`, api.Update{}, api.RolloutComplete},
		{`"two"`, `"two"`, api.Update{}, api.RolloutComplete},
		{`"three"`, `"three"`, api.Update{Order: api.OrderStartFirst}, api.RolloutComplete},
		{`"bad"`, `"three"`, api.Update{Order: api.OrderStartFirst, Timeout: "1s"}, api.RolloutRolledBack},
	} {
		must(c.api.PutWorkload(c.ctx, api.Workload{Name: "web", Replicas: new(2), Update: &step.update, MaxUnavailable: new(1), Data: []byte(step.data)}))(t)
		awaitRollout(step.want)
		hook.awaitRun(0, "web active "+step.runs, "web active "+step.runs)
	}
	if !slices.ContainsFunc(hook.lists(), func(l api.List[api.Placement]) bool {
		return len(l.Items) == 2 && string(l.Items[0].Data) == `"two"` && string(l.Items[1].Data) == `"one"`
	}) {
		t.Errorf("the hook never had the two versions side by side: %s", hook.read("lists"))
	}

	// This agent knows nothing of stopping, so a successor waits for the whole timeout, and is not started before it.
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "web", Replicas: new(2), Update: new(api.Update), StopTimeout: "1s", AutoPorts: []string{"http"}}))(t)
	awaitRollout(api.RolloutComplete)
	hook.awaitRun(0, "web active", "web active")
	if lists := string(hook.read("lists")); strings.Contains(lists, `"state":"waiting"`) || strings.Contains(lists, `"state":"stopping"`) {
		t.Errorf("the hook was told to run what must not run: %s", lists)
	}
}

// releasedReader prints what the last release's Go client makes of every event, workload and host's list.
const releasedReader = `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/berth/berth/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx, c := context.Background(), must(client.New(client.Config{Servers: os.Args[1:]}))
	for revision, err := range c.Events(ctx) {
		for _, e := range must(revision, err).Events {
			fmt.Println("event", e.Type, e.Reason)
		}
	}
	for _, w := range must(c.Workloads(ctx)).Items {
		for _, p := range must(c.Workload(ctx, w.Name)).Status.Placements {
			fmt.Println("placement", p.Workload, p.State)
		}
	}
	for _, h := range must(c.Hosts(ctx)).Items {
		for _, b := range must(c.Host(ctx, h.Name)).Status.Blockers {
			fmt.Println("blocker", b.Code)
		}
		must(c.Placements(ctx, client.OnHost(h.Name)))
	}
}
`

func TestTheLastReleasesCommandsAndClientReadTheNewStatesAndEvents(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := halfReleased{startCluster(t, 1)}
	c.begin()
	c.Binary = old
	for command, want := range map[string]string{
		"get workloads": "build", "get placements": "waiting", "get placements -o json": "waiting", "get hosts -o yaml": "h-a",
		"describe workload web": "waiting", "describe workload build": "build", "describe host " + c.jobReplica(2).Host: "job",
		"why web": "web", "events": "run-ended", "events -o json": "rollout", "status": "s1", "audit": "", "rebalance --dry-run": "",
	} {
		wantText(t, c.berth(strings.Fields(command)...), want)
	}
	source := filepath.Join(t.TempDir(), "reader.go")
	check(t, os.WriteFile(source, []byte(releasedReader), 0o600))
	reader := filepath.Join(t.TempDir(), "reader")
	if output, err := exec.Command("go", "-C", releasedDir, "build", "-trimpath", "-buildvcs=false", "-race=false", "-o", reader, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	read := func() string {
		output, err := exec.CommandContext(c.ctx, reader, c.Servers[0].Address).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	wantText(t, read(), "placement web waiting", "blocker job", "event run-ended done", "event moved rollout")

	c.finish()
	wantText(t, read(), "event stopped reported")
	wantText(t, c.berth("events"), "stopped")
	c.berth("describe", "workload", "web")
	c.berth("scale", "web", "2")
	if w := must(c.api.Workload(c.ctx, "web"))(t); w.Update == nil || w.StopTimeout == "" || len(w.Status.Stopping) != 1 {
		t.Errorf("scaling with the old command left %+v", w)
	}
	c.berth("delete", "workload", "web", "build")
}
