package integration

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const (
	eraseLine       = "\r\x1b[K"
	terminalColumns = 72
)

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// terminal is a pseudo-terminal with one command running on it.
type terminal struct {
	c      *cluster
	cmd    *exec.Cmd
	closed chan struct{}

	mu       sync.Mutex
	received bytes.Buffer
}

// onTerminal starts a command on a terminal, but for any stream that adjust gives it.
func (c *cluster) onTerminal(line string, adjust ...func(*exec.Cmd)) *terminal {
	c.t.Helper()
	t := &terminal{c: c, cmd: c.Command(c.ctx, strings.Fields(line)...), closed: make(chan struct{})}
	t.cmd.Env = append(t.cmd.Env, "TERM=xterm", "NO_COLOR=")
	for _, change := range adjust {
		change(t.cmd)
	}
	screen := must(pty.StartWithSize(t.cmd, &pty.Winsize{Rows: 24, Cols: terminalColumns}))(c.t)
	go func() {
		defer close(t.closed)
		defer screen.Close()
		_, _ = io.Copy(t, screen) // Linux ends it with an error
	}()
	return t
}

func withVariable(variable string) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, variable) }
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.received.Write(p)
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ReplaceAll(t.received.String(), "\r\n", "\n")
}

func (t *terminal) await(text string) {
	t.c.t.Helper()
	t.c.await(func() error {
		if !strings.Contains(t.text(), text) {
			return fmt.Errorf("%q is missing from %q", text, t.text())
		}
		return nil
	})
}

// end waits for the command, and returns what it leaves on the screen.
func (t *terminal) end() string {
	t.c.t.Helper()
	_ = t.cmd.Wait() // the tests look at what it printed
	<-t.closed
	var left []string
	for line := range strings.SplitSeq(t.text(), "\n") {
		drafts := strings.Split(line, eraseLine)
		for _, erased := range drafts[:len(drafts)-1] {
			if len(erased) >= terminalColumns {
				t.c.t.Errorf("%q wraps, so it cannot be erased", erased)
			}
		}
		left = append(left, drafts[len(drafts)-1])
	}
	return strings.Join(left, "\n")
}

func TestColourOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1", "h2")
	c.berth("cordon", "h2")
	c.berth("label", "h1", "note=\x1b[35m\u009b2J")
	c.berth("place", "web", "--cpu", "3")
	c.berth("scale", "web", "2")
	file := filepath.Join(t.TempDir(), "web.yaml")
	check(t, os.WriteFile(file, []byte("{kind: Workload, name: web, resources: {cpu: 3}}"), 0o600))
	for line, want := range map[string]string{
		"get hosts":        "h1    \x1b[32mready\x1b[0m           1",
		"get workloads":    "\x1b[33m1\x1b[0m",
		"describe host h2": "\x1b[33mready",
		"status":           "\x1b[32mhealthy",
		"why web":          "\x1b[33mweb: 1 of 2",
		"events":           "\x1b[2m",
		"diff -f " + file:  "\x1b[31m  - replicas: 2",
		"why nothing":      "\x1b[31mberth:",
	} {
		coloured, piped := c.onTerminal(line).end(), c.run(strings.Fields(line)...)
		if wantText(t, coloured, want); colourCode.ReplaceAllString(coloured, "") != piped.stdout+piped.stderr {
			t.Errorf("berth %s differs by more than colour:\n%s\n%s%s", line, coloured, piped.stdout, piped.stderr)
		}
	}

	var pipe bytes.Buffer
	for what, text := range map[string]string{
		"NO_COLOR":       c.onTerminal("get hosts", withVariable("NO_COLOR=1")).end(),
		"TERM=dumb":      c.onTerminal("get hosts", withVariable("TERM=dumb")).end(),
		"JSON":           c.onTerminal("get hosts -o json").end(),
		"JSON lines":     c.onTerminal("events -o json").end(),
		"YAML":           c.onTerminal("get hosts -o yaml").end(),
		"a piped stdout": c.onTerminal("get hosts", func(cmd *exec.Cmd) { cmd.Stdout = &pipe }).end() + pipe.String(),
		"a piped stderr": c.onTerminal("why nothing", func(cmd *exec.Cmd) { cmd.Stderr = &pipe }).end() + pipe.String(),
	} {
		if !strings.Contains(text, "h1") || strings.ContainsAny(text, "\x1b\u009b") {
			t.Errorf("with %s: %q", what, text)
		}
	}
}

func TestProgressSaysWhatIsAwaitedAndIsErased(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1")
	c.berth("place", "web")
	backup := filepath.Join(t.TempDir(), "backup")
	c.berth("snapshot", "save", backup)

	drain := c.onTerminal("drain h1 --wait")
	drain.await("] draining, 1 placement left")
	c.declare("h2")
	if left := drain.end(); strings.Contains(left, "] draining") || !strings.HasSuffix(left, "\nDrained 1 host.\n") {
		t.Errorf("a drain leaves %q", left)
	}

	c.Servers[0].Signal(syscall.SIGSTOP)
	var pipe bytes.Buffer
	piped := c.onTerminal("get workloads", func(cmd *exec.Cmd) { cmd.Stderr = &pipe })
	read, restore := c.onTerminal("get workloads"), c.onTerminal("snapshot restore "+backup)
	read.await("s] waiting for " + c.Servers[0].Address + " to answer")
	restore.await("B sent: waiting for")
	c.Servers[0].Signal(syscall.SIGCONT)
	if left, want := read.end(), piped.end(); left != want || pipe.Len() > 0 {
		t.Errorf("a slow read leaves %q, want %q, and sends a pipe %q", left, want, &pipe)
	}
	if left := restore.end(); !strings.HasPrefix(left, "Restored") {
		t.Errorf("a restore leaves %q", left)
	}
}

func TestProgressNamesAMissingLeader(t *testing.T) {
	t.Parallel()
	c := layOut(t, 3)
	check(t, c.Servers[0].Start())
	c.awaitLog(c.Servers[0], "serving")
	read := c.onTerminal("get hosts")
	read.await("waiting for a leader")
	check(t, read.cmd.Process.Signal(os.Interrupt))
	if left := read.end(); !strings.HasPrefix(left, "\x1b[31mberth:") {
		t.Errorf("Ctrl-C leaves %q", left)
	}
}
