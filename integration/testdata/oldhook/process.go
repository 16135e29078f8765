package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const stopGrace = 10 * time.Second

// process is the path of a file that holds a process id. The process inherits a lock on the file, so
// the lock says whether it still runs, even after a reboot has given its id to another.
type process string

// open returns the file, locked unless the process holds it.
func (p process) open() (file *os.File, running bool, err error) {
	if file, err = os.OpenFile(string(p), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, false, err
	}
	return file, !lock(file), nil
}

func lock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// start does nothing if the process is running.
func (p process) start(command []string) error {
	file, running, err := p.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if running {
		return nil
	}
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // It outlives the hook.
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{file}
	// A session of its own spares it when the agent kills a run of the hook.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	log.Println("started", filepath.Base(string(p)))
	_, err = fmt.Fprintln(file, cmd.Process.Pid)
	return err
}

// stop asks, then insists, and returns once the process has gone.
func (p process) stop() error {
	file, running, err := p.open()
	if err != nil {
		return err
	}
	defer file.Close()
	if running {
		var pid int
		if _, err := fmt.Fscan(file, &pid); err != nil || pid <= 1 {
			return errors.Join(fmt.Errorf("%s holds no process id", p), err)
		}
		if !end(file, pid, syscall.SIGTERM) && !end(file, pid, syscall.SIGKILL) {
			return fmt.Errorf("process %d does not stop", pid)
		}
		log.Println("stopped", filepath.Base(string(p)))
	}
	return os.Remove(string(p))
}

// end signals a process group, and reports whether it let go of its file in time.
func end(file *os.File, group int, signal syscall.Signal) bool {
	_ = syscall.Kill(-group, signal) // it may have just ended
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(pollEvery) {
		if lock(file) {
			return true
		}
	}
	return false
}
