package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// hookedAgent is an agent whose hook runs processes, which are stopped when the test ends.
type hookedAgent struct {
	*localcluster.Process
	dir string
}

func (c *cluster) startHookedAgent(hook, name string, flags ...string) hookedAgent {
	c.t.Helper()
	dir := c.t.TempDir()
	agent := c.Agent(name, append(flags, "--exec", fmt.Sprintf("'%s' '%s'", hook, dir))...)
	c.t.Cleanup(func() {
		agent.Kill()
		stopAll := exec.Command(hook, dir)
		stopAll.Stdin, stopAll.Env = strings.NewReader(`{"items":[]}`), localcluster.CleanEnvironment()
		if output, err := stopAll.CombinedOutput(); err != nil {
			c.t.Errorf("stop the processes of %s: %v\n%s", name, err, output)
		}
	})
	check(c.t, agent.Start())
	c.awaitLog(agent, "the hook ran")
	return hookedAgent{agent, dir}
}

// scriptData is the data of a workload that the example hook runs.
type scriptData struct {
	Command   []string `json:"command"`
	Ready     string   `json:"ready,omitzero"`
	Check     []string `json:"check,omitzero"`
	StopDelay string   `json:"stopDelay,omitzero"`
}

func (d scriptData) json() []byte {
	data, _ := json.Marshal(d) // it holds only strings
	return data
}

// scriptDir is where a test's scripts run, and leave their traces.
type scriptDir struct {
	*cluster
	path string
}

func (d scriptDir) command(script string) []string {
	return []string{"sh", "-c", fmt.Sprintf("cd '%s' || exit; %s", d.path, script)}
}

func (d scriptDir) lines(file string) []string {
	content, _ := os.ReadFile(filepath.Join(d.path, file)) // no script may have written it yet
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

func (d scriptDir) awaitLines(file string, want ...string) {
	d.t.Helper()
	d.await(func() error {
		if got := d.lines(file); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			return fmt.Errorf("%s has %q, not %q", file, got, want)
		}
		return nil
	})
}

func (d scriptDir) touch(file string) {
	check(d.t, os.WriteFile(filepath.Join(d.path, file), nil, 0o600))
}

// awaitReported waits until a workload has one placement, on a host and with a health, and returns it.
func (c *cluster) awaitReported(workload, host string, health api.Health) (p api.Placement) {
	c.t.Helper()
	c.await(func() error {
		all := c.placements(client.OfWorkload(workload))
		if len(all) != 1 || all[0].Host != host || all[0].Health != health {
			return fmt.Errorf("want %s %s on %s, and it has %+v", workload, health, host, all)
		}
		p = all[0]
		return nil
	})
	return p
}

// awaitStatusOf waits until a workload's status meets a condition, and returns it.
func (c *cluster) awaitStatusOf(workload string, met func(*api.WorkloadStatus) bool) (status *api.WorkloadStatus) {
	c.t.Helper()
	c.await(func() error {
		if status = must(c.api.Workload(c.ctx, workload))(c.t).Status; !met(status) {
			return fmt.Errorf("%s has the status %s", workload, must(json.Marshal(status))(c.t))
		}
		return nil
	})
	return status
}

func rolloutIs(state api.RolloutState) func(*api.WorkloadStatus) bool {
	return func(s *api.WorkloadStatus) bool { return s.Rollout != nil && s.Rollout.State == state }
}
