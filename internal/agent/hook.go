package agent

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
	// inputGrace is how long a process that a hook left behind may hold its unread input.
	inputGrace = 100 * time.Millisecond
)

// Hook is the operator's command that turns placements into running work.
type Hook struct {
	Command string
	Timeout time.Duration
	// Output is a file and not a pipe, so a daemon that keeps it neither holds up the run nor dies of SIGPIPE.
	Output *os.File
}

// run returns once the command has ended, whatever it has left running.
func (h *Hook) run(ctx context.Context, input []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Timeout, fmt.Errorf("killed after %s (see --exec-timeout)", h.Timeout))
	defer cancel()
	group, dismiss, err := startGuard()
	if err != nil {
		return err
	}
	defer dismiss()
	cmd := exec.CommandContext(ctx, shell, "-c", h.Command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), h.Output, h.Output
	cmd.Env, cmd.WaitDelay = hookEnvironment(), inputGrace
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

// startGuard makes a process group for one run. Its leader kills the group when its input closes,
// which is when the agent dies: otherwise that run would overlap the next agent's first.
func startGuard() (group int, dismiss func(), err error) {
	guard := exec.Command(shell, "-c", "read -r _; kill -s KILL 0") //nolint:noctx // dismiss ends it.
	guard.Env, guard.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return 0, nil, err
	}
	if err := guard.Start(); err != nil {
		return 0, nil, err
	}
	return guard.Process.Pid, func() {
		_ = guard.Process.Kill() // it may have died with its group
		_ = guard.Wait()         // which closes its input, now that it cannot act on that
	}, nil
}

// hookEnvironment leaves out BERTH_TOKEN and BERTH_TOKEN_FILE, which every replica would inherit.
func hookEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "BERTH_TOKEN") })
}
