package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// recorder is a hook that keeps each list that it is given, on a line of a file.
type recorder struct {
	*cluster
	dir string
}

// startRecorder runs the rest of a script after each list is kept, in the recorder's directory.
func (c *cluster) startRecorder(host, rest string, flags ...string) (recorder, *localcluster.Process) {
	c.t.Helper()
	r := recorder{c, c.t.TempDir()}
	script := fmt.Sprintf("cd '%s' && cat >>lists || exit; %s", r.dir, rest)
	return r, c.startAgent(host, append(flags, "--exec", script)...)
}

func (r recorder) read(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(r.dir, name)) // the hook may not have written it yet
	return content
}

func (r recorder) touch(name string) {
	check(r.t, os.WriteFile(filepath.Join(r.dir, name), nil, 0o600))
}

func (r recorder) lists() (lists []api.List[api.Placement]) {
	for line := range bytes.Lines(r.read("lists")) {
		var list api.List[api.Placement]
		if json.Unmarshal(line, &list) == nil {
			lists = append(lists, list)
		}
	}
	return lists
}

// awaitRun waits until the hook has had more than some runs, the last with placements that are each
// described by workload, state and data. It returns the number of runs.
func (r recorder) awaitRun(after int, want ...string) (runs int) {
	r.t.Helper()
	r.await(func() error {
		lists := r.lists()
		if runs = len(lists); runs <= after {
			return fmt.Errorf("the hook has run only %d times", runs)
		}
		var got []string
		for _, p := range lists[runs-1].Items {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", p.Workload, p.State, p.Data)))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the hook was last given %q, not %q", got, want)
		}
		return nil
	})
	return runs
}

// awaitPlacements waits until a workload's placements are each as described by host and state.
func (c *cluster) awaitPlacements(workload string, want ...string) {
	c.t.Helper()
	c.await(func() error {
		list, err := c.api.Placements(c.ctx, client.OfWorkload(workload))
		if err != nil {
			return err
		}
		var got []string
		for _, p := range list.Items {
			got = append(got, p.Host+" "+string(p.State))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("%s has %q, not %q", workload, got, want)
		}
		return nil
	})
}

func TestHookGetsEveryChangeAndNoToken(t *testing.T) {
	t.Parallel()
	c := adopt(t, must(localcluster.NewSecure(binary, t.TempDir(), 1, patientLiveness...))(t))
	c.startAll()
	token := must(c.api.CreateToken(c.ctx, api.NewToken{Name: "h1", Role: api.TokenAgent, Host: "h1"}))(t).Secret
	r, agent := recorder{c, t.TempDir()}, c.Agent("h1")
	agent.Env = append(agent.Env, "BERTH_TOKEN="+token, "BERTH_EXEC=cd '"+r.dir+"' && env >>environment && cat >>lists")
	c.declare("old")
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "web", Handover: "1h", Data: []byte(`"first-data"`)}))(t)
	check(t, agent.Start())
	r.awaitRun(0)

	must(c.api.Drain(c.ctx, "old"))(t)
	r.awaitRun(0, `web active "first-data"`)
	must(c.api.PatchWorkload(c.ctx, "web", []byte(`{"data":"$(exit 1)"}`)))(t)
	runs := r.awaitRun(0, `web active "$(exit 1)"`)

	c.Servers[0].Kill()
	c.startAll()
	r.awaitRun(runs, `web active "$(exit 1)"`)
	for _, list := range r.lists()[1:] {
		if len(list.Items) == 0 {
			t.Errorf("the hook was given an empty list at revision %d", list.Revision)
		}
	}
	must(c.api.DeleteWorkload(c.ctx, "web"))(t)
	r.awaitRun(0)
	for _, secret := range []string{token, "BERTH_TOKEN", "first-data"} {
		if bytes.Contains(r.read("environment"), []byte(secret)) {
			t.Errorf("the hook's environment holds %s", secret)
		}
	}
}

func TestHookReportsReadyOnlyWhatItRanWell(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, patientLiveness...)
	c.declare("old")
	for _, name := range []string{"first", "second"} {
		must(c.api.PutWorkload(c.ctx, api.Workload{Name: name, Handover: "1h"}))(t)
	}
	old := c.placements()
	r, agent := c.startRecorder("h1", `mkdir running || touch overlapped; trap 'rmdir running' EXIT
		case $(tail -n 1 lists) in
		*second*) test -e mended ;;
		*first*) until test -e go; do sleep 0.02; done ;;
		esac`)
	must(c.api.Move(c.ctx, old[0].ID, "h1"))(t)
	r.awaitRun(0, "first starting")
	must(c.api.Move(c.ctx, old[1].ID, "h1"))(t)
	r.touch("go")
	runs := r.awaitRun(0, "first active", "second starting")
	r.awaitRun(runs+1, "first active", "second starting")
	wantText(t, agent.Log(), "the hook will run again", "exit status 1")

	r.touch("mended")
	c.awaitPlacements("second", "h1 active")
	if _, err := os.Stat(filepath.Join(r.dir, "overlapped")); err == nil {
		t.Error("two runs overlapped")
	}
}

func TestHungHookDelaysNoHeartbeat(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, quickLiveness...)
	r, _ := c.startRecorder("hung", "sleep 60")
	r.awaitRun(0)
	c.startAgent("dead").Kill()
	c.awaitHost("dead", api.HostLost)
	c.awaitHost("hung", api.HostReady)
	if runs := len(r.lists()); runs != 1 {
		t.Errorf("the hook ran %d times", runs)
	}
}

func TestAnotherClusterCannotStopAHostsWork(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--host-suspect-after", "2s", "--host-lost-after", "1h")
	r, agent := c.startRecorder("h1", "")
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "web"}))(t)
	r.awaitRun(0, "web active")
	backup := filepath.Join(t.TempDir(), "berth.backup")
	c.berth("snapshot", "save", backup)
	awaitRefusal := func(after func()) {
		t.Helper()
		logged := len(agent.Log())
		after()
		c.await(func() error {
			if !strings.Contains(agent.LogFrom(logged), "refusing another cluster") {
				return errors.New("the agent has not refused the cluster")
			}
			return nil
		})
		r.awaitRun(0, "web active")
		if _, err := c.api.Host(c.ctx, "h1"); !errors.Is(err, api.CodeNotFound) {
			t.Errorf("the agent registered with another cluster: %v", err)
		}
	}
	empty := func() {
		c.Servers[0].Kill()
		check(t, os.RemoveAll(c.dataDir(c.Servers[0])))
		c.startAll()
	}
	restart := func() {
		agent.Kill()
		check(t, agent.Start())
	}
	awaitRefusal(empty)
	awaitRefusal(restart)

	runs := len(r.lists())
	c.berth("snapshot", "restore", backup)
	r.awaitRun(runs, "web active")

	awaitRefusal(empty)
	usual := agent.Args
	agent.Args = append(agent.Args, "--cluster", must(c.api.Status(c.ctx))(t).Cluster)
	restart()
	runs = r.awaitRun(0)
	agent.Args = usual
	restart()
	r.awaitRun(runs)
}

func TestABadLineIsLoggedAndTheOthersAreSent(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, patientLiveness...)
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "web", Replicas: new(3)}))(t)
	_, agent := c.startRecorder("h1", `printf '%s\n' '{"id": 1, "health": "unready"}' '{"id": 2, "health": "unrea' >"$BERTH_REPORT"`)
	c.await(func() error {
		var got []api.Health
		for _, p := range c.placements() {
			got = append(got, p.Health)
		}
		if !slices.Equal(got, []api.Health{api.HealthUnready, "", api.HealthReady}) {
			return fmt.Errorf("the placements are %q", got)
		}
		return nil
	})
	c.awaitLog(agent, "a line of BERTH_REPORT was skipped: line=2")
}

func TestAgentReportsItsAddressPortsAndSelfStop(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, patientLiveness...)
	config := filepath.Join(t.TempDir(), "agent.yaml")
	check(t, os.WriteFile(config, []byte("{address: 10.0.0.5, reserved-port: [22, 53/udp], exec: 'true', exec-every: 5s}"), 0o600))
	c.startAgent("plain")
	c.startAgent("given", "--config", config)
	for name, want := range map[string]string{"plain": "127.0.0.1 [] ", "given": "10.0.0.5 [22/tcp 53/udp] true"} {
		h := must(c.api.Host(c.ctx, name))(t)
		if got := fmt.Sprint(h.Address, " ", h.ReservedPorts, " ", h.Status.Facts["berth/self-stop"]); got != want {
			t.Errorf("%s has %q, not %q", name, got, want)
		}
	}
	for flag, want := range map[string]string{"--address=h:80": "one IP address", "--reserved-port=0": "not a port", "--exec-every=1s": "needs --exec"} {
		c.wantRefused(want, "agent", "--state-dir", t.TempDir(), "--name", "bad", flag)
	}
}
