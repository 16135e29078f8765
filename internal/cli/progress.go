package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// progressDelay keeps quick commands silent.
	progressDelay = 750 * time.Millisecond
	redrawEvery   = 100 * time.Millisecond
	eraseLine     = "\r\x1b[K"
	usualColumns  = 80
)

// progress keeps one line at the foot of a terminal, to say what is taking long. A nil one shows nothing.
type progress struct {
	terminal *os.File

	mu         sync.Mutex
	tasks      []*task
	shown      string
	lastOutput time.Time
}

type task struct {
	// describe is called from another goroutine, and returns "" to stay hidden.
	describe func() string
	began    time.Time
}

// startProgress returns nil unless stderr is a terminal.
func startProgress(stderr io.Writer) (p *progress, stop func()) {
	terminal := terminalOf(stderr)
	if terminal == nil {
		return nil, func() {}
	}
	p = &progress{terminal: terminal}
	return p, repeat(context.Background(), redrawEvery, func(context.Context) { p.redraw() })
}

func progressOf(cmd *cobra.Command) *progress {
	if s, ok := cmd.ErrOrStderr().(*stream); ok {
		return s.progress
	}
	return nil
}

// begin shows a task, from when it has lasted a while until end is called.
func (p *progress) begin(format string, args ...any) (end func()) {
	text := fmt.Sprintf(format, args...)
	return p.follow(func() string { return text })
}

// follow is begin for a task whose description changes.
func (p *progress) follow(describe func() string) (end func()) {
	if p == nil {
		return func() {}
	}
	t := &task{describe, time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks = append(p.tasks, t)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
		p.show(p.line())
	}
}

// makeWayFor erases the line, and keeps it away for as long as output flows.
func (p *progress) makeWayFor(write func()) {
	if p == nil {
		write()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show("")
	write()
	p.lastOutput = time.Now()
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(p.line())
}

// line shows once the oldest task is slow, so that work in several steps does not flicker between them.
func (p *progress) line() string {
	if len(p.tasks) == 0 || time.Since(p.tasks[0].began) < progressDelay || time.Since(p.lastOutput) < progressDelay || p.inBackground() {
		return ""
	}
	var parts []string
	for _, t := range p.tasks {
		if part := t.describe(); part != "" {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return p.fit(fmt.Sprintf("[%s] %s", time.Since(p.tasks[0].began).Round(time.Second), strings.Join(parts, ": ")))
}

// inBackground reports whether the terminal is another job's, such as the shell's prompt.
func (p *progress) inBackground() bool {
	foreground, err := unix.IoctlGetInt(int(p.terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}

// fit cuts text to the terminal's width, since a line that wraps cannot be erased.
func (p *progress) fit(text string) string {
	columns, _, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || columns == 0 {
		columns = usualColumns
	}
	text = printable(text)
	for i, r := range text {
		if columns--; r > 0x7f { // it may be a wide one
			columns--
		}
		if columns <= 0 {
			return text[:i]
		}
	}
	return text
}

func (p *progress) show(line string) {
	if line != p.shown {
		fmt.Fprint(p.terminal, eraseLine+line)
		p.shown = line
	}
}
