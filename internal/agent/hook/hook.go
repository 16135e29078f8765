// Package hook runs the operator's command with a host's placements on its standard input.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	shell = "/bin/sh"
	// inputGrace is how long Run waits for a process that the command left behind to read the rest of the input.
	inputGrace = 100 * time.Millisecond
)

// Hook is the operator's command that turns placements into running work.
type Hook struct {
	Command string
	Timeout time.Duration
	// Output is a file and not a pipe, so a daemon that keeps it neither holds up the run nor dies of SIGPIPE.
	Output *os.File
	// ReportDir holds the file that a run writes its reports to. Run empties it, so it must hold nothing else.
	ReportDir string
}

// Run runs the command once, with input on its standard input, and returns what it wrote to the file named in
// BERTH_REPORT, however it ended. It does not wait for processes that the command left running.
func (h *Hook) Run(ctx context.Context, input []byte) (reports []byte, err error) {
	path, err := createReportFile(h.ReportDir)
	if err != nil {
		return nil, fmt.Errorf("create the file for %s: %w", reportVariable, err)
	}
	defer os.Remove(path)
	runErr := h.run(ctx, input, path)
	if reports, err = readReportFile(path); err != nil {
		err = fmt.Errorf("read %s: %w", reportVariable, err)
	}
	return reports, errors.Join(runErr, err)
}

func (h *Hook) run(ctx context.Context, input []byte, reportPath string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Timeout, fmt.Errorf("killed after %s (see --exec-timeout)", h.Timeout))
	defer cancel()
	group, stopWatchdog, err := startWatchdog()
	if err != nil {
		return err
	}
	defer stopWatchdog()
	cmd := exec.CommandContext(ctx, shell, "-c", h.Command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), h.Output, h.Output
	cmd.Env, cmd.WaitDelay = append(environment(), reportVariable+"="+reportPath), inputGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

// startWatchdog starts the leader of a new process group, for one run. If the agent dies, the watchdog's input
// closes and it kills the group. Otherwise that run could overlap the first run of the next agent.
func startWatchdog() (group int, stopWatchdog func(), err error) {
	watchdog := exec.Command(shell, "-c", "read -r _; kill -s KILL 0") //nolint:noctx // stopWatchdog ends it.
	watchdog.Env, watchdog.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err != nil {
		return 0, nil, err
	}
	if err := watchdog.Start(); err != nil {
		return 0, nil, err
	}
	return watchdog.Process.Pid, func() {
		_ = watchdog.Process.Kill() // it may have died with its group
		_ = watchdog.Wait()         // this closes its input, which is safe now that it is dead
	}, nil
}

// environment leaves out BERTH_TOKEN, BERTH_TOKEN_FILE and BERTH_JOIN_TOKEN_FILE, which every replica would inherit.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BERTH_TOKEN") || strings.HasPrefix(variable, "BERTH_JOIN_TOKEN")
	})
}
