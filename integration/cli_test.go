package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

// startDev runs berth dev, and returns a cluster whose commands reach it.
func startDev(t *testing.T) (*cluster, *localcluster.Process) {
	c := layOut(t, 1)
	dev := c.Servers[0]
	dev.Args = []string{"dev", "--listen", dev.Address}
	check(t, dev.Start())
	c.awaitLog(dev, "berth why train")
	return c, dev
}

func TestCommandsOnTheSampleFleet(t *testing.T) {
	t.Parallel()
	c, dev := startDev(t)
	file := filepath.Join(t.TempDir(), "job.yaml")
	check(t, os.WriteFile(file, []byte("replicas: 2\nresources: {cpu: 100m}\n"), 0o600))
	for _, step := range []struct {
		command        string
		code           int
		stdout, stderr string
	}{
		{"status", 0, "can lose 1 server", ""},
		{"version", 0, "berth ", ""},
		{"get hosts -l zone=c,role=db", 0, "disk=ssd,role=db,zone=c", ""},
		{"get host ci-1 -o wide", 0, "ci=true", ""},
		{"get workloads -l nothing", 0, "", "No workloads."},
		{"get workload web -o yaml", 0, "kind: Workload", ""},
		{"get workloads --pending -l app=web", 0, "", "No pending workloads."},
		{"get workloads --pending", 0, "train", ""},
		{"get hosts --pending", 2, "", "--pending narrows workloads"},
		{"get placements --workload train", 0, "gpu-1", ""},
		{"describe workload db", 0, `apart "app=db" by zone`, ""},
		{"describe placement 1", 0, "logs/0", ""},
		{"why train", 0, "1 host is short of gpu (needs 1, most free is 0 on gpu-1)", ""},
		{"why web -o wide", 0, "web-a2 fits, rank 1", ""},
		{"place api --replicas 3 --cpu 500m --host role=web --spread-by zone --dry-run", 0, "web-c2", "dry run"},
		{"get workload api", 2, "", "there is no workload api"},
		{"place job -f " + file, 0, "job", ""},
		{"place big --memory 1Ti", 1, "", "are short of memory (needs 1Ti"},
		{"place big --memory 1Ti -o json", 1, `"code": "no-fit"`, ""},
		{"place big --memory 256m", 2, "", "did you mean 256Mi?"},
		{"place --replica 2", 2, "", `did you mean "--replicas"?`},
		{"scale db 4", 0, "3 of 4 replicas placed, 1 pending", ""},
		{"scale db", 2, "", "berth scale db 3"},
		{"label web-a1 role-", 0, "web/0 moved from web-a1 to web-a2", ""},
		{"label web-a1 role", 2, "", "KEY- to remove"},
		{"describe host web-a1", 0, `labels.role: reported "web", in force none`, ""},
		{"label db-a role-", 2, "", "Add --force"},
		{"label db-a role- --force", 0, "db/0 removed from db-a", ""},
		{"cordon web-b1 web-b2", 0, "web-b2 is ready,cordoned", ""},
		{"uncordon web-c1", 0, "Nothing changed.", ""},
		{"delete workload train", 0, "workload train deleted", ""},
		{"delete host gpu-1", 0, "logs/3 removed", "its agent is alive"},
		{"events --workload web", 0, "rule-broken", ""},
		{"audit", 0, "no violations", ""},
		{"get hots", 2, "", `did you mean "host"?`},
		{"completion csh", 2, "", "unexpected argument"},
		{"delete workload job db --dry-run", 0, "workload db deleted", "dry run"},
		{"delete workload job nothing", 2, "", "there is no workload nothing"},
		{"delete host worker-c1 db-b", 2, "", "Nothing was changed"},
		{"get host worker-c1 -o json", 0, `"availability": "active"`, ""},
		{"delete placement job/0 web/0", 2, "", "one placement at a time"},
		{"describe workload web/history", 2, "", "no workload with the name or display name"},
		{"version -o json", 0, `"version"`, ""},
		{"help plce", 2, "", "there is no command"},
		{"snapshot save -", 2, "", "cannot go to stdout"},
		{"peer list -o json", 0, `"items"`, ""},
		{"plce", 2, "", "place"},
		{"status --server " + must(localcluster.FreeAddress())(t), 2, "", "Start a server"},
	} {
		out := c.run(strings.Fields(step.command)...)
		if out.code != step.code || !strings.Contains(out.stdout, step.stdout) || !strings.Contains(out.stderr, step.stderr) ||
			step.stdout == "" && out.stdout != "" || step.stderr == "" && out.stderr != "" {
			t.Errorf("berth %s: exit %d\nstdout: %s\nstderr: %s", step.command, out.code, out.stdout, out.stderr)
		}
	}
	for _, read := range []string{"status", "get hosts", "describe workload web", "why web", "audit"} {
		if out := c.berth(append(strings.Fields(read), "-o", "json")...); !json.Valid([]byte(out)) {
			t.Errorf("berth %s -o json: %s", read, out)
		}
	}

	unwritable := c.Command(c.ctx, "get", "hosts")
	readOnly := must(os.Open(file))(t)
	defer readOnly.Close()
	if unwritable.Stdout = readOnly; unwritable.Run() == nil {
		t.Error("a table that could not be written counts as success")
	}

	c.berth("label", "web-c1", "note=\x1b[2J\nforged\u202e")
	for _, read := range []string{"get hosts", "describe host web-c1"} {
		wantText(t, c.berth(strings.Fields(read)...), `note=\x1b[2J\nforged\u202e`)
	}

	dev.Signal(syscall.SIGINT)
	if code := must(dev.Wait(c.ctx))(t); code != 0 {
		t.Errorf("Ctrl-C gives exit code %d:\n%s", code, dev.Log())
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	t.Parallel()
	c := layOut(t, 1)
	_, list, _ := strings.Cut(c.berth("--help"), "\nRun:")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(list, -1)
	if len(commands) < 16 {
		t.Fatalf("found only %d commands in:\n%s", len(commands), list)
	}
	for _, match := range commands {
		if name := match[1]; name != "help" && name != "completion" {
			wantText(t, c.berth(name, "--help"), "Examples:\n")
		}
	}
}

func TestWhyNamesTheBrakeWhereItMatters(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, quickLiveness...)
	c.declare("agentless")
	c.berth("place", "safe")
	for _, name := range []string{"h1", "h2", "h3"} {
		must(c.api.Register(c.ctx, name, api.Report{Instance: name}))(t)
	}
	c.berth("place", "held", "--host", "berth/host=h3")
	c.awaitLog(c.Servers[0], "the brake is on")
	c.awaitHost("h3", api.HostSuspect)
	wantText(t, c.berth("why", "held"), "It has 1 replica on silent hosts.", "berth brake release")
	if out := c.berth("why", "safe"); strings.Contains(out, "brake") {
		t.Errorf("the brake does not hold this workload:\n%s", out)
	}
}
