package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	monitorArgument = "-monitor"
	// outputGrace is how long the monitor waits for the output to end, which the process's children may hold open.
	outputGrace = 200 * time.Millisecond
	// groupGrace is how long it waits for those children to die of SIGKILL.
	groupGrace = 200 * time.Millisecond
)

// stopPlan says how long from now a process gets SIGTERM and SIGKILL. Of several plans, the earliest times hold.
type stopPlan struct {
	Term time.Duration `json:"term"`
	Kill time.Duration `json:"kill"`
}

// exit is how a process ended.
type exit struct {
	Time         time.Time `json:"time"`
	Success      bool      `json:"success"`
	NeverStarted bool      `json:"neverStarted"`
	// Interrupted says that the monitor had been told to stop it.
	Interrupted bool `json:"interrupted"`
	// Message has the exit status, and the last line of output.
	Message string `json:"message"`
}

// monitor runs a placement's process once, as its parent, since only a parent learns an exit status. It keeps the
// output, and sends the signals on time whether or not the hook runs. It never restarts anything.
func monitor(dir string) error {
	p := &process{dir: dir}
	if err := readJSON(p.path(recordFile), &p.record); err != nil {
		return err
	}
	last, err := p.runOnce(receivePlans())
	if err != nil {
		last = exit{NeverStarted: true, Message: "cannot start: " + err.Error()}
	}
	last.Time = time.Now()
	return writeJSON(p.path(exitFile), &last)
}

// receivePlans returns the plans that the hook sends. A SIGTERM, as when the machine shuts down, counts as one too.
func receivePlans() <-chan stopPlan {
	plans, signals := make(chan stopPlan), make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-signals
		plans <- stopPlan{Kill: stopGrace}
	}()
	go func() {
		var plan stopPlan
		for control := json.NewDecoder(os.Stdin); control.Decode(&plan) == nil; {
			plans <- plan
		}
	}()
	return plans
}

// runOnce returns an error only if the process could not be started.
func (p *process) runOnce(plans <-chan stopPlan) (exit, error) {
	output, err := openLog(logPath(p.dir))
	if err != nil {
		return exit{}, err
	}
	defer func() { _ = output.file.Close() }() // by then it may be another file
	pid, err := os.OpenFile(p.path(pidFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return exit{}, err
	}
	defer pid.Close()
	if err := syscall.Flock(int(pid.Fd()), syscall.LOCK_EX); err != nil {
		return exit{}, err
	}
	command := p.Variables.expandCommand(p.Task.Command)
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // The plans end it.
	cmd.Env, cmd.ExtraFiles = p.Variables.environment(), []*os.File{pid}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, outputGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return exit{}, err
	}
	fmt.Fprintln(pid, cmd.Process.Pid)
	last := exit{Interrupted: supervise(cmd, plans)}
	last.Success, last.Message = cmd.ProcessState.Success(), cmd.ProcessState.String()
	if line := output.lastLine(); line != "" {
		last.Message += ": " + line
	}
	return last, nil
}

// supervise carries out plans until the process has ended, and then kills the rest of its group. It reports whether
// it had signalled the process.
func supervise(cmd *exec.Cmd, plans <-chan stopPlan) (signalled bool) {
	group, ended := -cmd.Process.Pid, make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		close(ended)
	}()
	var term, kill alarm
	for {
		select {
		case plan := <-plans:
			term.advance(plan.Term)
			kill.advance(plan.Kill)
		case <-term.rings:
			if !signalled {
				signalled = true
				_ = syscall.Kill(group, syscall.SIGTERM) // it may have just ended
			}
		case <-kill.rings:
			signalled = true
			_ = syscall.Kill(group, syscall.SIGKILL) // likewise
		case <-ended:
			// The wait is bounded, since a child that nobody reaps stays in the group.
			for limit := time.Now().Add(groupGrace); time.Now().Before(limit); time.Sleep(groupGrace / 20) {
				if errors.Is(syscall.Kill(group, syscall.SIGKILL), syscall.ESRCH) {
					break
				}
			}
			return signalled
		}
	}
}

// alarm is a timer that can only be moved earlier.
type alarm struct {
	at    time.Time
	rings <-chan time.Time
}

func (a *alarm) advance(in time.Duration) {
	if at := time.Now().Add(in); a.at.IsZero() || at.Before(a.at) {
		a.at, a.rings = at, time.After(in)
	}
}
