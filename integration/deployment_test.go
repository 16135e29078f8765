package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/localcluster"
)

// TestDeploymentPageWorksAsWritten changes nothing in the page's commands but the ports.
func TestDeploymentPageWorksAsWritten(t *testing.T) {
	t.Parallel()
	_, section, _ := strings.Cut(string(must(os.ReadFile("../docs/deployment.md"))(t)), "\n## A first cluster\n")
	section, _, _ = strings.Cut(section, "\n## ")
	script := ""
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1]
	}
	script = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(script, func(string) string { return must(localcluster.FreeAddress())(t) })

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-e", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = append(localcluster.CleanEnvironment(), "PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	output, err := shell.CombinedOutput()
	logs := ""
	for _, name := range []string{"s1", "s2", "s3", "h1"} {
		log, _ := os.ReadFile(filepath.Join(shell.Dir, name+".log")) // a failure may have come before it
		logs += string(log)
	}
	if err != nil {
		if shell.Process != nil {
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // the servers that the script left behind
		}
		t.Fatalf("%v\n%s\n%s", err, output, logs)
	}
	wantText(t, string(output), "berth server --config berth-cluster/s3/server.yaml", "token:h1  host h1 is ready", "token:deploy  web/0 placed on h1")
	if strings.Count(logs, "tls=true") != 3 || strings.Count(logs, "stopped") < 3 || strings.Contains(logs, "DATA RACE") {
		t.Errorf("three servers should have served TLS, and stopped cleanly:\n%s", logs)
	}
	if strings.Contains(string(output)+logs, "berth_") {
		t.Errorf("a secret was shown:\n%s\n%s", output, logs)
	}
}
