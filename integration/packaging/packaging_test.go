//go:build packaging

// Package packaging checks what 'make dist' built, and the files in deploy/. Run it with 'make test-dist'.
package packaging

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/berth/berth/internal/localcluster"
)

var (
	version = flag.String("version", "", "the version that dist/ was built with")
	targets = flag.String("targets", "", "the systems and processors that it was built for")
)

var (
	repository = must(filepath.Abs("../.."))
	native     = runtime.GOOS + "_" + runtime.GOARCH
	binary     = filepath.Join(repository, "bin", native, "berth")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, localcluster.CleanEnvironment()
	return cmd
}

// run returns all that a command printed. It must succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	output, err := command(t.Context(), dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func deployFile(name string) string {
	return string(must(os.ReadFile(filepath.Join(repository, "deploy", name))))
}

// closeAfter kills a cluster's processes when the test ends.
func closeAfter(t *testing.T, c *localcluster.Cluster) {
	t.Cleanup(func() {
		c.Close()
		for _, p := range c.Processes() {
			if t.Failed() {
				t.Logf("%s's log:\n%s", p.Name, p.Log())
			}
		}
	})
}
