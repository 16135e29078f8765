package integration

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// A fixture is a data directory, a backup of it, and what the build that made them answered. It is
// never made again: each later build must open it as it is.
const (
	fixtures       = "testdata/fixtures"
	fixtureData    = "data"
	fixtureBackup  = "berth.backup"
	fixtureAnswers = "answers.json"
)

var newFixture = flag.String("new-fixture", "", "write a fixture of this `name` with this build")

func TestEveryFixtureStillOpens(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		makeFixture(t, filepath.Join(fixtures, *newFixture))
	}
	found := must(filepath.Glob(filepath.Join(fixtures, "*")))(t)
	if len(found) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range found {
		t.Run(filepath.Base(dir)+"/data", func(t *testing.T) {
			c := layOut(t, 1, patientLiveness...)
			check(t, os.CopyFS(c.dataDir(c.Servers[0]), os.DirFS(filepath.Join(dir, fixtureData))))
			c.startAll()
			c.wantFixture(dir)
		})
		t.Run(filepath.Base(dir)+"/backup", func(t *testing.T) {
			c := startCluster(t, 1, patientLiveness...)
			c.berth("snapshot", "restore", filepath.Join(dir, fixtureBackup))
			c.wantFixture(dir)
		})
	}
}

func (c *cluster) wantFixture(dir string) {
	c.t.Helper()
	var want map[string]any
	check(c.t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, fixtureAnswers)))(c.t), &want))
	for path, answer := range want {
		if err := stillSays(c.itemsAt(path), answer); err != nil {
			c.t.Errorf("%s: %v", path, err)
		}
	}
	c.berth("scale", "web", "3")
	c.audit()
}

func (c *cluster) itemsAt(path string) []any {
	c.t.Helper()
	status, answer, err := send(c.ctx, c.Servers[0], "GET", path, "")
	var list api.List[any]
	if status != http.StatusOK || json.Unmarshal([]byte(answer), &list) != nil || len(list.Items) == 0 {
		c.t.Fatalf("GET %s: %d %s %v", path, status, answer, err)
	}
	return list.Items
}

// stillSays compares decoded JSON, and allows the fields that later builds add.
func stillSays(got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if err := stillSays(object[key], value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
		return nil
	case []any:
		if list, _ := got.([]any); len(list) == len(want) {
			for i := range want {
				if err := stillSays(list[i], want[i]); err != nil {
					return fmt.Errorf("%d: %w", i, err)
				}
			}
			return nil
		}
	}
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// makeFixture leaves a snapshot, and a log after it with every kind of entry.
func makeFixture(t *testing.T, dir string) {
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and a fixture is never made again", dir)
	}
	c := startCluster(t, 1, append([]string{"--snapshot-every", "1"}, patientLiveness...)...)
	server, backup := c.Servers[0], filepath.Join(dir, fixtureBackup)
	stop := func() {
		server.Signal(syscall.SIGTERM)
		must(server.Wait(c.ctx))(t)
	}
	for name, zone := range map[string]string{"h1": "a", "h2": "b"} {
		must(c.api.DeclareHost(c.ctx, api.Host{Name: name, Agentless: true, Labels: map[string]string{"zone": zone}, Resources: api.Resources{"cpu": "4", "memory": "8Gi"}}))(t)
	}
	must(c.api.Register(c.ctx, "ci-1", api.Report{
		Instance: "first", Labels: map[string]string{"zone": "a"}, RequireAny: []string{"ci=true"}, Taints: []string{"dedicated=ci:NoSchedule"}, Resources: api.Resources{"cpu": "8"},
	}))(t)
	for _, w := range []api.Workload{
		{Name: "db", Ports: []api.Port{"5432"}, Resources: api.Resources{"memory": "1Gi"}, Rules: []api.Rule{{Host: "zone in (a,b)"}}, Data: []byte(`{"image":"db:1"}`)},
		{Name: "web", Replicas: new(2), MaxPer: map[string]int{"zone": 2}, SpreadBy: []string{"zone"}, Rules: []api.Rule{{Near: "berth/workload=db", Soft: true, Weight: 2}}},
		{Name: "tests", Labels: map[string]string{"ci": "true"}, PerHost: true, Tolerations: []string{"dedicated=ci"}},
		{Name: "train", Resources: api.Resources{"gpu": "1"}, Priority: 5},
	} {
		must(c.api.PutWorkload(c.ctx, w))(t)
	}
	c.await(func() error {
		if taken := must(filepath.Glob(filepath.Join(c.dataDir(server), "snapshots", "*[0-9]")))(t); len(taken) == 0 {
			return os.ErrNotExist
		}
		return nil
	})
	stop()
	server.Args = append(server.Args, "--snapshot-every", "1000")
	c.startAll()

	check(t, os.MkdirAll(dir, 0o755))
	c.berth("snapshot", "save", backup)
	c.berth("snapshot", "restore", backup)
	c.berth("label", c.placements(client.OfWorkload("db"))[0].Host, "zone=c") // which moves db
	c.berth("cordon", "ci-1")
	c.berth("snapshot", "save", backup)
	answers := map[string]any{}
	for _, path := range []string{"/v1/hosts", "/v1/workloads", "/v1/placements", "/v1/workloads/db/history"} {
		answers[path] = c.itemsAt(path)
	}
	stop()
	check(t, os.WriteFile(filepath.Join(dir, fixtureAnswers), append(must(json.MarshalIndent(answers, "", "  "))(t), '\n'), 0o644))
	check(t, os.CopyFS(filepath.Join(dir, fixtureData), os.DirFS(c.dataDir(server))))
}
