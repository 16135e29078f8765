package hook

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTimeoutEndsARun(t *testing.T) {
	hook := Hook{ReportDir: t.TempDir(), Output: os.Stderr, Command: "sleep 60", Timeout: 10 * time.Millisecond}
	if _, err := hook.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "killed after 10ms") {
		t.Errorf("got %v", err)
	}
}

func TestKillingARunKillsItsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hook, ended := Hook{ReportDir: t.TempDir(), Output: os.Stderr, Command: "(sleep 30; echo survived) >'" + pipe + "' & wait", Timeout: time.Minute}, make(chan error)
	go func() {
		_, err := hook.Run(ctx, nil)
		ended <- err
	}()
	child, err := os.Open(pipe) // returns once the child has started
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	cancel()
	said, err := io.ReadAll(child)
	if runErr := <-ended; runErr == nil || err != nil || len(said) > 0 {
		t.Errorf("the run ended with %v, and its child said %q (%v)", runErr, said, err)
	}
}

func TestDaemonOutlivesARunAndDoesNotHoldItUp(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	// The daemon keeps the output, and more unread input than a pipe holds.
	hook := Hook{ReportDir: t.TempDir(), Output: os.Stderr, Command: "exec 3<&0; sleep 60 <&3 & echo $! >'" + pidFile + "'", Timeout: 30 * time.Second}
	if _, err := hook.Run(t.Context(), bytes.Repeat([]byte(" "), 1<<20)); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(pidFile) // the next line fails too
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon is not running: %v", err)
	}
}

func TestReportsAreReturnedHoweverARunEnds(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ command, reports, err string }{
		{`cd / && test ! -s "$BERTH_REPORT" && ls -l "$BERTH_REPORT" | cut -c1-10 >>"$BERTH_REPORT"`, "-rw-------\n", ""},
		{`echo a >>"$BERTH_REPORT"; exit 3`, "a\n", "exit status 3"},
		{`echo b >>"$BERTH_REPORT"; kill -s KILL 0`, "b\n", "killed"},
		{`echo c >"$BERTH_REPORT.new"; mv "$BERTH_REPORT.new" "$BERTH_REPORT"`, "c\n", ""},
		{`rm "$BERTH_REPORT"`, "", ""},
		{`rm "$BERTH_REPORT"; mkfifo "$BERTH_REPORT"`, "", "no longer a regular file"},
		{`{ echo d; head -c 17000000 /dev/zero; } >"$BERTH_REPORT"`, "d\n", "larger than 16 MiB"},
	} {
		hook := Hook{ReportDir: dir, Output: os.Stderr, Command: c.command, Timeout: time.Minute}
		reports, err := hook.Run(t.Context(), nil)
		if string(reports) != c.reports || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got %.64q and %v", c.command, reports, err)
		}
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("%s: left %v (%v)", c.command, left, err)
		}
	}
}
