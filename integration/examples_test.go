package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

// buildExamples uses the flags that berth was built with, so that the packages they share are compiled once.
var buildExamples = sync.OnceValue(func() error {
	build := exec.Command("go", "build", "-o", filepath.Dir(binary), "-ldflags=-w", localcluster.RaceFlag(), "../examples/...")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the examples: %w\n%s", err, output)
	}
	return nil
})

func example(t testing.TB, name string) string {
	t.Helper()
	check(t, buildExamples())
	return filepath.Join(filepath.Dir(binary), name)
}

// webHost is a host whose agent runs the example hook. Its replica, if it has one, serves on its address.
type webHost struct {
	*cluster
	address string
	// gate is a file. A replica does not listen until it exists.
	gate string
}

func (c *cluster) startWebHost(name string) webHost {
	c.t.Helper()
	hook, dir := example(c.t, "hook"), c.t.TempDir()
	h := webHost{c, must(localcluster.FreeAddress())(c.t), filepath.Join(dir, "gate")}
	agent := c.Agent(name, "--exec", fmt.Sprintf("'%s' '%s'", hook, dir))
	agent.Env = append(agent.Env, "ADDRESS="+h.address, "GATE="+h.gate, "HELLO="+example(c.t, "hello"))
	c.t.Cleanup(func() {
		agent.Kill()
		stopAll := exec.Command(hook, dir)
		stopAll.Stdin = strings.NewReader(`{"items":[]}`)
		check(c.t, stopAll.Run())
	})
	check(c.t, agent.Start())
	c.awaitLog(agent, "the hook ran")
	return h
}

func webWorkload(greeting, handover string) api.Workload {
	const script = `touch "$GATE.reached"; until test -e "$GATE"; do test -e "$GATE.reached" || exit; sleep 0.02; done; exec "$HELLO" "$0"`
	return api.Workload{Name: "web", Handover: handover, Data: fmt.Appendf(nil, `{"command":["sh","-c",%q,%q],"ready":"http://$ADDRESS/"}`, script, greeting)}
}

func (h webHost) openGate() { check(h.t, os.WriteFile(h.gate, nil, 0o600)) }

// greeting is empty if no replica answers.
func (h webHost) greeting() string {
	asker := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := asker.Get("http://" + h.address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // half an answer is not the one wanted
	return strings.TrimSpace(string(body))
}

func (h webHost) awaitGreeting(want string) {
	h.t.Helper()
	h.await(func() error {
		if got := h.greeting(); got != want {
			return fmt.Errorf("%s answers %q, not %q", h.address, got, want)
		}
		return nil
	})
}

// prober asks for a greeting until the test ends: from the old host, and failing that from the new.
// In that order, a miss means that the old copy had stopped before the new one answered.
type prober struct {
	*cluster
	probes, misses atomic.Int64
}

func (c *cluster) startProber(want string, from, to webHost) *prober {
	p := &prober{cluster: c}
	var probing sync.WaitGroup
	c.t.Cleanup(probing.Wait)
	probing.Go(func() {
		for ; c.ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if from.greeting() != want && to.greeting() != want {
				p.misses.Add(1)
			}
			p.probes.Add(1)
		}
	})
	return p
}

// missed returns the count once a whole probe has been made since the call.
func (p *prober) missed() int64 {
	before := p.probes.Load()
	p.await(func() error {
		if p.probes.Load() < before+2 {
			return errors.New("the prober is stuck")
		}
		return nil
	})
	return p.misses.Load()
}

// startDrain drains the host that a replica answers on, with a prober running. The gate of the other
// host is shut.
func (c *cluster) startDrain(handover string) (from, to webHost, probe *prober) {
	c.t.Helper()
	from = c.startWebHost("from")
	from.openGate()
	must(c.api.PutWorkload(c.ctx, webWorkload("hello", handover)))(c.t)
	to = c.startWebHost("to")
	from.awaitGreeting("hello")
	probe = c.startProber("hello", from, to)
	c.berth("drain", "from")
	return from, to, probe
}

func TestACopyAnswersThroughoutADrainAndTheLeadersDeath(t *testing.T) {
	t.Parallel()
	example(t, "hook")
	c := startCluster(t, 3, patientLiveness...)
	from, to, probe := c.startDrain("1h")
	c.await(func() error { _, err := os.Stat(to.gate + ".reached"); return err })
	leader, _ := c.leader()
	leader.Kill()
	c.awaitPlacements("web", "from leaving", "to starting")
	probe.missed()
	to.openGate()
	c.awaitPlacements("web", "to active")
	from.awaitGreeting("")
	if misses := probe.missed(); misses > 0 {
		t.Errorf("no copy answered %d of %d probes", misses, probe.probes.Load())
	}
	c.audit()
}

// This is also what shows that the test above can fail.
func TestWithoutAHandoverADrainLeavesAGap(t *testing.T) {
	t.Parallel()
	example(t, "hook")
	c := startCluster(t, 1, patientLiveness...)
	from, to, probe := c.startDrain("")
	from.awaitGreeting("")
	if probe.missed() == 0 {
		t.Error("the prober saw no gap")
	}
	to.openGate()
	to.awaitGreeting("hello")

	must(c.api.PutWorkload(c.ctx, webWorkload("new data", "")))(t)
	to.awaitGreeting("new data")
	must(c.api.DeleteWorkload(c.ctx, "web"))(t)
	to.awaitGreeting("")
}

// orchestrated is the example orchestrator, with a driver that keeps a file for each running copy, and
// can start nothing on the host named broken.
type orchestrated struct {
	*cluster
	dir string
}

func (o orchestrated) start(ttl string) (kill func()) {
	o.t.Helper()
	const driver = `case $1-$2 in start-broken) exit 1 ;; start-*) touch "$3.$2.copy" ;; stop-*) rm -f "$3.$2.copy" ;; esac
		echo "$*${STOP_BY:+ by a time}" >>calls`
	log := must(os.OpenFile(filepath.Join(o.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))(o.t)
	defer log.Close()
	ctx, cancel := context.WithCancel(o.ctx)
	cmd := exec.CommandContext(ctx, example(o.t, "orchestrator"), "-server", o.Servers[0].Address, "-replicas", "1", "-ttl", ttl, "sh", "-c", driver, "driver")
	cmd.Dir, cmd.Env, cmd.Stderr = o.dir, localcluster.CleanEnvironment(), log
	kill = sync.OnceFunc(func() {
		cancel()
		_ = cmd.Wait() // it was killed
	})
	o.t.Cleanup(kill)
	check(o.t, cmd.Start())
	return kill
}

// awaitCopy waits until the one placement is active on a host, and its copy alone is running.
func (o orchestrated) awaitCopy(host string) api.Placement {
	o.t.Helper()
	var placements []api.Placement
	o.await(func() error {
		placements = o.placements()
		running := must(filepath.Glob(filepath.Join(o.dir, "*.copy")))(o.t)
		if len(placements) != 1 || !slices.Equal(running, []string{filepath.Join(o.dir, fmt.Sprintf("%d.%s.copy", placements[0].ID, host))}) {
			return fmt.Errorf("want one copy on %s, and %v run for %+v\n%s", host, running, placements, o.log())
		}
		return nil
	})
	return placements[0]
}

func (o orchestrated) log() string {
	return string(must(os.ReadFile(filepath.Join(o.dir, "log")))(o.t))
}

func TestExampleOrchestratorFollowsMovesAndRecovers(t *testing.T) {
	t.Parallel()
	o := orchestrated{startCluster(t, 1), t.TempDir()}
	o.declare("a")
	kill := o.start("1h")
	o.awaitCopy("a")
	o.declare("broken", "c")
	must(o.api.Drain(o.ctx, "a"))(t)
	o.awaitCopy("c")
	if !slices.ContainsFunc(o.events(), func(e api.Event) bool { return e.Reason == api.CauseFailed }) {
		t.Error("the copy that could not start was not reported")
	}

	kill()
	must(o.api.Uncordon(o.ctx, "a"))(t)
	must(o.api.DeleteHost(o.ctx, "c"))(t)
	moved := o.placements()[0]
	o.start("1h")
	if now := o.awaitCopy("a"); now.ID != moved.ID {
		t.Errorf("after a restart it runs placement %d, not %d", now.ID, moved.ID)
	}

	backup := filepath.Join(t.TempDir(), "berth.backup")
	o.berth("snapshot", "save", backup)
	o.declare("d")
	must(o.api.Move(o.ctx, moved.ID, "d"))(t)
	o.awaitCopy("d")
	o.berth("snapshot", "restore", backup)
	o.awaitCopy("a")
	wantText(t, o.log(), "missed some events; listing again")
}

func TestExampleOrchestratorHoldsItsLeaseOnlyWhileItLives(t *testing.T) {
	t.Parallel()
	const ttl = "4s"
	o := orchestrated{startCluster(t, 1), t.TempDir()}
	o.declare("a")
	kill := o.start(ttl)
	held := o.awaitCopy("a")
	must(o.api.Place(o.ctx, api.Workload{Name: "younger", TTL: ttl}))(t)
	o.awaitPlacements("younger")
	if now := o.awaitCopy("a"); now.ID != held.ID {
		t.Errorf("placement %d ran out, and was replaced by %d", held.ID, now.ID)
	}
	kill()
	o.awaitPlacements("web")
}

func TestExampleOrchestratorWaitsStopsAndDrivesARollout(t *testing.T) {
	t.Parallel()
	o := orchestrated{startCluster(t, 1), t.TempDir()}
	o.declare("a")
	must(o.api.PutWorkload(o.ctx, api.Workload{Name: "web", TTL: "1h", StopTimeout: "1h", Update: &api.Update{}, Resources: api.Resources{"cpu": "1"}}))(t)
	o.start("1h")
	o.awaitStatusOf("web", rolloutIs(api.RolloutComplete))
	must(o.api.RestartRollout(o.ctx, "web"))(t)
	o.awaitStatusOf("web", rolloutIs(api.RolloutComplete))

	// The successor must also wait for the CPU that another workload's placement is slow to give up.
	o.declare("b")
	holder := must(o.api.Place(o.ctx, api.Workload{Name: "holder", StopTimeout: "1h", Resources: api.Resources{"cpu": "4"}}))(t).Placements[0]
	must(o.api.DeleteWorkload(o.ctx, "holder"))(t)
	must(o.api.DeleteHost(o.ctx, "a"))(t)
	calls := scriptDir{o.cluster, o.dir}
	calls.awaitLines("calls", "start a 1", "stop a 1", "start a 1", "stop a 1 by a time")
	o.await(func() error {
		if !slices.ContainsFunc(o.events(), func(e api.Event) bool { return e.Type == api.EventStopped }) {
			return errors.New("the old copy was not reported stopped")
		}
		return nil
	})
	o.awaitPlacements("web", "b waiting")
	if made := calls.lines("calls"); len(made) != 4 {
		t.Errorf("while it was waiting, the calls were %q", made)
	}
	must(o.api.Report(o.ctx, []api.HealthReport{{ID: holder.ID, Health: api.HealthStopped}}))(t)
	o.awaitReported("web", "b", api.HealthReady)
}
