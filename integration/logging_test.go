package integration

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// wantJSONLog wants every line to be a log entry, and some text to be among them.
func wantJSONLog(t *testing.T, log string, parts ...string) {
	t.Helper()
	for line := range strings.Lines(log) {
		var entry map[string]any
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry["@timestamp"] == nil || entry["@level"] == nil || entry["@message"] == nil {
			t.Errorf("this is no JSON log entry: %s", line)
		}
	}
	wantText(t, log, parts...)
}

func TestEveryLogLineCanBeJSON(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--log-format", "json", "--log-level", "debug")
	server := c.Servers[0]

	var stdout, stderr bytes.Buffer
	ran := filepath.Join(t.TempDir(), "ran")
	agent := c.Command(c.ctx, "agent", "--name", "h1", "--state-dir", t.TempDir(), "--exec", "echo said; echo complained >&2; touch "+ran)
	agent.Env, agent.Stdout, agent.Stderr = append(agent.Env, "BERTH_LOG_FORMAT=json"), &stdout, &stderr
	check(t, agent.Start())
	c.await(func() error { _, err := os.Stat(ran); return err })
	check(t, agent.Process.Signal(syscall.SIGTERM))
	check(t, agent.Wait())
	wantJSONLog(t, stderr.String(), `"@message":"registered"`)
	wantText(t, stdout.String(), "said\ncomplained\n")

	config := filepath.Join(t.TempDir(), "server.yaml")
	check(t, os.WriteFile(config, []byte("lisen: x\nlog-format: json\n"), 0o600))
	for line, want := range map[string]string{
		"server --log-format json --data-dir " + t.TempDir(): "already in use",
		"server --lisen x --log-format json":                 "unknown flag",
		"server --config " + config:                          "has no setting",
		"dev --log-format=json":                              "already in use",
	} {
		out := c.run(append(strings.Fields(line), "--listen", server.Address)...)
		if wantJSONLog(t, out.stderr, `"@level":"error"`, want); out.code != 2 {
			t.Errorf("berth %s: exit %d", line, out.code)
		}
	}

	server.Signal(syscall.SIGTERM)
	must(server.Wait(c.ctx))(t)
	wantJSONLog(t, server.Log(), `"@module":"raft"`, `[Leader]"`, `"@message":"stopped"`)
}
