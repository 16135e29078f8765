package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
)

func startExampleHost(t *testing.T, flags ...string) (scriptDir, hookedAgent) {
	hook := example(t, "hook")
	d := scriptDir{startCluster(t, 1, patientLiveness...), t.TempDir()}
	return d, d.startHookedAgent(hook, "h1", flags...)
}

func TestExampleHookRunsJobsOnceThroughAnOutage(t *testing.T) {
	t.Parallel()
	d, agent := startExampleHost(t)
	const script = `echo $REPLICA >>runs-$REPLICA; until test -e go; do sleep 0.02; done; echo first; echo "last of $REPLICA" >&2; exit $REPLICA`
	must(d.api.PutWorkload(d.ctx, api.Workload{Name: "build", Replicas: new(2), Job: &api.Job{}, Data: scriptData{Command: d.command(script)}.json()}))(t)
	d.awaitLines("runs-0", "0")
	d.awaitLines("runs-1", "1")
	d.Servers[0].Kill()
	d.touch("go")
	// Once the hook has forgotten both, only the agent's disk knows how they ended.
	d.await(func() error {
		if left := must(filepath.Glob(filepath.Join(agent.dir, "[0-9]*")))(t); len(left) > 0 {
			return fmt.Errorf("the hook still has %q", left)
		}
		return nil
	})
	agent.Kill()
	check(t, agent.Start())
	d.startAll()
	status := d.awaitStatusOf("build", func(s *api.WorkloadStatus) bool { return s.Done == 1 && s.Failed == 1 })
	wantText(t, fmt.Sprint(status.Failures), "exit status 1: last of 1")
	d.awaitLines("runs-0", "0")
	d.awaitLines("runs-1", "1")
	wantText(t, string(must(os.ReadFile(filepath.Join(agent.dir, "logs", "1.log")))(t)), "first\nlast of 0\n")
}

func TestExampleHookChecksFindsAndRestartsAProcess(t *testing.T) {
	t.Parallel()
	d, agent := startExampleHost(t, "--exec-every", "300ms")
	data := scriptData{
		Command: d.command(`echo $$ $PPID >>starts; echo "$ADDRESS $PORT_MY_HTTP $WORKLOAD $BERTH_REPORT" >variables; exec sleep 600`),
		Check:   d.command(`test -e healthy-$PORT_MY_HTTP`),
	}
	must(d.api.PutWorkload(d.ctx, api.Workload{Name: "web", AutoPorts: []string{"my-http"}, Data: data.json()}))(t)
	port := d.awaitReported("web", "h1", api.HealthUnready).AutoPorts["my-http"]
	d.awaitLines("variables", fmt.Sprintf("127.0.0.1 %d web ", port))
	d.touch(fmt.Sprint("healthy-", port))
	d.awaitReported("web", "h1", api.HealthReady)

	agent.Kill()
	check(t, agent.Start())
	must(d.api.PatchWorkload(d.ctx, "web", []byte(`{"labels":{"a":"b"}}`)))(t) // which clears its health
	d.awaitReported("web", "h1", api.HealthReady)

	// Killing the process is a crash, killing its monitor leaves an orphan, and killing both is a reboot.
	for i, victims := range [][]int{{0}, {1}, {1, 0}} {
		starts := d.lines("starts")
		if len(starts) != i+1 {
			t.Fatalf("it was started %d times, not %d", len(starts), i+1)
		}
		for _, victim := range victims {
			_ = syscall.Kill(must(strconv.Atoi(strings.Fields(starts[i])[victim]))(t), syscall.SIGKILL) // the hook may be quicker
		}
		d.await(func() error {
			if n := len(d.lines("starts")); n != i+2 {
				return fmt.Errorf("it was started %d times", n)
			}
			return nil
		})
		d.awaitReported("web", "h1", api.HealthReady)
	}
	if !slices.ContainsFunc(d.events(), func(e api.Event) bool { return e.Placement != nil && e.Placement.Message == "signal: killed" }) {
		t.Error("the crash was not reported")
	}
}

func TestExampleHookStopsTheOldProcessFirst(t *testing.T) {
	t.Parallel()
	d, _ := startExampleHost(t)
	const delay = time.Second
	put := func(version, onTerm string) {
		script := fmt.Sprintf(`trap 'echo term %s >>story; %s' TERM; echo start %[1]s >>story; while test -e story; do sleep 0.02; done`, version, onTerm)
		data := scriptData{Command: d.command(script), Check: d.command("grep -q 'start " + version + "' story"), StopDelay: delay.String()}
		must(d.api.PutWorkload(d.ctx, api.Workload{Name: "web", StopTimeout: "4s", Data: data.json()}))(t)
	}
	put("a", "sleep 0.5; echo exit a >>story; exit")
	d.awaitReported("web", "h1", api.HealthReady)
	changed := time.Now()
	put("b", ":")
	d.await(func() error {
		if len(d.lines("story")) < 2 {
			return errors.New("it has had no SIGTERM")
		}
		return nil
	})
	if waited := time.Since(changed); waited < delay {
		t.Errorf("SIGTERM came after %s", waited)
	}
	d.awaitLines("story", "start a", "term a", "exit a", "start b")
	d.awaitReported("web", "h1", api.HealthReady)

	// This one outlasts SIGTERM, and the hook starts no successor while it runs.
	must(d.api.DeleteWorkload(d.ctx, "web"))(t)
	put("c", "exit")
	d.awaitLines("story", "start a", "term a", "exit a", "start b", "term b", "start c")
}

func TestExampleHookFailsABadVersion(t *testing.T) {
	t.Parallel()
	d, _ := startExampleHost(t)
	hello := example(t, "hello")
	bad := map[string]struct {
		data    scriptData
		message string
	}{
		"crashes":  {scriptData{Command: []string{hello, "-crash"}, Check: []string{"false"}}, "exit status 1: this version is broken"},
		"missing":  {scriptData{Command: []string{filepath.Join(d.path, "missing")}, Check: []string{"false"}}, "cannot start"},
		"misspelt": {scriptData{Command: []string{hello}, StopDelay: "soon"}, "data.stopDelay must be"},
	}
	for name, version := range bad {
		must(d.api.PutWorkload(d.ctx, api.Workload{Name: name, Update: &api.Update{}, Data: version.data.json()}))(t)
	}
	for name, version := range bad {
		wantText(t, d.awaitStatusOf(name, rolloutIs(api.RolloutPaused)).Rollout.Message, version.message)
	}
}
