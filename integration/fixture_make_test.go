package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/state"
)

var newFixture = flag.String("new-fixture", "", "write a fixture of this `name` with this build")

// fixturePaths leave out what is labelled timed, which changes with the date that a fixture is opened on.
var fixturePaths = []string{
	"/v1/hosts?selector=!timed", "/v1/workloads?selector=!timed", "/v1/placements?selector=!timed", "/v1/workloads/db/history", "/v1/tokens",
}

// fixtureMaker brings one server to a state that has every kind of record.
type fixtureMaker struct{ *cluster }

func makeFixture(t *testing.T, dir string) {
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and a fixture is never made again", dir)
	}
	m, draft := fixtureMaker{startCluster(t, 1, patientLiveness...)}, t.TempDir()
	data, backup := m.dataDir(m.Servers[0]), filepath.Join(draft, fixtureBackup)
	m.addHosts()
	m.berth("snapshot", "save", backup)
	m.berth("snapshot", "restore", backup) // first, since it drops the events
	m.addSilentHosts()
	m.addWorkloads()
	m.moveReplicas()
	m.addTokens()
	m.addTimed()

	m.berth("snapshot", "save", backup)
	answers := map[string]any{}
	for _, path := range fixturePaths {
		answers[path] = m.itemsAt(path)
	}
	check(t, os.WriteFile(filepath.Join(draft, fixtureAnswers), append(must(json.MarshalIndent(answers, "", "  "))(t), '\n'), 0o644))
	check(t, os.WriteFile(filepath.Join(draft, fixtureEvents), []byte(m.eventStream()), 0o644))
	m.stop()
	check(t, os.CopyFS(filepath.Join(draft, fixtureLog), os.DirFS(data)))
	wantEverythingStored(t, m.takeSnapshot())
	check(t, os.CopyFS(filepath.Join(draft, fixtureSnapshot), os.DirFS(data)))
	if !t.Failed() {
		check(t, os.CopyFS(dir, os.DirFS(draft)))
	}
}

func (m fixtureMaker) stop() {
	m.Servers[0].Signal(syscall.SIGTERM)
	must(m.Servers[0].Wait(m.ctx))(m.t)
}

func (m fixtureMaker) restartWith(flags ...string) {
	m.stop()
	m.Servers[0].Args = append(m.Servers[0].Args, flags...)
	m.startAll()
}

// takeSnapshot returns what is in it, and leaves the server stopped.
func (m fixtureMaker) takeSnapshot() *state.State {
	m.restartWith("--snapshot-every", "1")
	var snapshot []byte
	m.await(func() (err error) {
		taken := must(filepath.Glob(filepath.Join(m.dataDir(m.Servers[0]), "snapshots", "*[0-9]", "state.bin")))(m.t)
		if len(taken) == 0 {
			return os.ErrNotExist
		}
		snapshot, err = os.ReadFile(taken[0])
		return err
	})
	m.stop()
	st := state.New()
	check(m.t, fsm.ReadSnapshot(bytes.NewReader(snapshot), st))
	return st
}

func (m fixtureMaker) put(workloads ...api.Workload) {
	must(m.api.Apply(m.ctx, api.Apply{Stack: "shop", Workloads: workloads}))(m.t)
}

func (m fixtureMaker) firstPlacement(workload string) api.Placement {
	return m.placements(client.OfWorkload(workload))[0]
}

func onHosts(selector string) []api.Rule { return []api.Rule{{Host: selector}} }

func (m fixtureMaker) addHosts() {
	hosts := []api.Host{{Name: "awaited", RequireAny: []string{}, Taints: []string{"new=yes:NoExecute"}, Availability: api.AvailabilityCordoned}}
	for _, zone := range []string{"a", "b", "c"} {
		hosts = append(hosts, api.Host{Name: "h-" + zone, Agentless: true, Labels: map[string]string{"zone": zone}, Resources: api.Resources{"cpu": "4", "memory": "8Gi"}})
	}
	must(m.api.Apply(m.ctx, api.Apply{Stack: "fleet", Hosts: hosts}))(m.t)
}

// addSilentHosts comes before any host that is to stay ready, since none sends heartbeats.
func (m fixtureMaker) addSilentHosts() {
	register := func(host string) { must(m.api.Register(m.ctx, host, api.Report{Instance: "first"}))(m.t) }
	register("lost")
	register("returned")
	m.put(api.Workload{Name: "cut-off", Rules: onHosts("berth/host=lost"), MoveAfter: "5m"})
	m.restartWith("--host-suspect-after", "200ms", "--host-lost-after", "400ms")
	m.awaitHost("lost", api.HostLost)
	m.awaitHost("returned", api.HostLost)
	m.restartWith("--host-lost-after", "1h")
	register("suspect")
	m.awaitHost("suspect", api.HostSuspect)
	m.restartWith(patientLiveness...)
	register("returned")
	m.put(api.Workload{Name: "cut-off", Rules: onHosts("berth/host=lost"), MoveAfter: "10m"}) // for its event to count the replica
}

func (m fixtureMaker) addWorkloads() {
	m.put(
		api.Workload{
			Name: "db", Ports: []api.Port{"5432", "10.0.0.5:8000-8010/udp"}, Resources: api.Resources{"memory": "1Gi"},
			Rules: onHosts("zone in (a,b)"), Data: []byte(`{"image":"db:1"}`),
		},
		api.Workload{
			Name: "web", Replicas: new(4), MaxPer: map[string]int{"zone": 2}, SpreadBy: []string{"zone"}, Strategy: api.StrategyPack,
			Rules: []api.Rule{{Near: "berth/workload=db", Soft: true, Weight: 2}, {Apart: "App=Batch", By: "zone", IgnoreCase: true}},
		},
		api.Workload{
			Name: "tests", Labels: map[string]string{"ci": "true"}, PerHost: true, Resources: api.Resources{"cpu": "500m"},
			Rules: onHosts("ci"), Tolerations: []string{"dedicated=ci:NoSchedule", "new"},
		},
		api.Workload{Name: "train", Resources: api.Resources{"gpu": "1"}, Priority: 5},
	)
	must(m.api.Register(m.ctx, "ci-1", api.Report{
		Instance: "first", Labels: map[string]string{"ci": "yes", "old": "yes"}, Facts: map[string]string{"os": "linux"},
		RequireAny: []string{"ci=true", "system"}, Taints: []string{"dedicated=ci:NoSchedule"}, Resources: api.Resources{"cpu": "8"},
	}))(m.t)
	must(m.api.EditLabels(m.ctx, "ci-1", map[string]string{"rack": "7"}, []string{"old"}))(m.t)
	must(m.api.Place(m.ctx, api.Workload{Name: "leased", TTL: "1h", Rules: onHosts("zone=b")}))(m.t)
	must(m.api.Place(m.ctx, api.Workload{Name: "lapsed", TTL: "1s"}))(m.t)
	m.awaitPlacements("lapsed")
	if _, err := m.api.Place(m.ctx, api.Workload{Resources: api.Resources{"gpu": "1"}}); !errors.Is(err, api.CodeNoFit) {
		m.t.Fatalf("a workload that fits nowhere: %v", err)
	}
	must(m.api.ReleaseBrake(m.ctx))(m.t) // which warns that it is not on
}

func (m fixtureMaker) moveReplicas() {
	must(m.api.Scale(m.ctx, "web", 3))(m.t)
	must(m.api.Release(m.ctx, m.firstPlacement("web").ID))(m.t) // which leaves a gap
	must(m.api.EditLabels(m.ctx, m.firstPlacement("db").Host, map[string]string{"zone": "d"}, nil))(m.t)

	m.declare("old-1")
	spares := onHosts("berth/host in (old-1,old-2,old-3)")
	m.put(api.Workload{Name: "pinned", Rules: spares, MoveAfter: "never"}, api.Workload{Name: "rover", Replicas: new(2), Rules: spares})
	m.declare("old-2", "old-3")
	must(m.api.Rebalance(m.ctx, api.Rebalance{Selector: "berth/workload=rover"}))(m.t)
	must(m.api.Drain(m.ctx, "old-1"))(m.t) // which the pinned replica keeps from ending
	must(m.api.DeleteHost(m.ctx, "old-2"))(m.t)
}

func (m fixtureMaker) addTokens() {
	for _, token := range []api.NewToken{
		{Name: "ci-1", Role: api.TokenAgent, Host: "ci-1", TTL: "720h", Secret: fixtureSecret},
		{Name: "admin", Role: api.TokenAdmin}, {Name: "deployer", Role: api.TokenOrchestrator}, {Name: "viewer", Role: api.TokenViewer},
		{Name: "revoked", Role: api.TokenViewer},
	} {
		must(m.api.CreateToken(m.ctx, token))(m.t)
	}
	must(m.api.RevokeToken(m.ctx, "revoked"))(m.t)
}

// addTimed comes last, so that the back-off and the handover are stored before they run out.
func (m fixtureMaker) addTimed() {
	timed := map[string]string{"timed": "yes"}
	for _, name := range []string{"timed-1", "timed-2"} {
		must(m.api.DeclareHost(m.ctx, api.Host{Name: name, Agentless: true, Labels: timed, RequireAny: []string{"timed"}}))(m.t)
	}
	m.put(api.Workload{Name: "backed-off", Labels: timed, Rules: onHosts("timed")})
	must(m.api.Fail(m.ctx, m.firstPlacement("backed-off").ID, "no such image"))(m.t)
	w := api.Workload{Name: "handing-over", Labels: timed, Rules: onHosts("berth/host=timed-1"), Handover: "1m"}
	m.put(w)
	w.Rules = []api.Rule{{Host: "timed"}, {Host: "berth/host=timed-2", Soft: true}}
	m.put(w)
	must(m.api.Rebalance(m.ctx, api.Rebalance{Selector: "timed"}))(m.t)
}

// wantEverythingStored fails for each field, type of event and cause that a state has no example of.
func wantEverythingStored(t *testing.T, st *state.State) {
	t.Helper()
	seen := fieldsSeen{}
	seen.add(reflect.ValueOf(st.Counters))
	for record := range st.Records() {
		seen.add(reflect.ValueOf(record))
	}
	delete(seen, "state.Host.BrakeReleased") // it lasts only from one revision to the next
	for revision := range st.RevisionsAfter(0) {
		for _, e := range revision.Events {
			seen[fmt.Sprint("the event type ", e.Type)], seen[fmt.Sprint("the cause ", e.Cause)] = true, true
		}
	}
	for kind := state.Placed; kind <= state.TokenRevoked; kind++ {
		seen.expect(fmt.Sprint("the event type ", kind), false)
	}
	for cause := state.Requested; cause <= state.Failed; cause++ {
		seen.expect(fmt.Sprint("the cause ", cause), false)
	}
	for name, set := range seen {
		if !set {
			t.Errorf("the fixture has no example of %s", name)
		}
	}
}

// fieldsSeen has each stored field that was met, and whether it was ever other than zero.
type fieldsSeen map[string]bool

func (seen fieldsSeen) expect(name string, set bool) { seen[name] = seen[name] || set }

func (seen fieldsSeen) add(v reflect.Value) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			seen.add(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("cbor") != "-" {
				seen.expect(v.Type().String()+"."+field.Name, !value.IsZero())
				seen.add(value)
			}
		}
	default:
	}
}
