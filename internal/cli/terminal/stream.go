// Package terminal deals with the screen: whether it takes colour, a line of progress at its foot, and keeping
// control codes out of users' text.
package terminal

import (
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/term"
)

// Stream is stdout or stderr. It knows whether it takes colour, and hides the progress line while it writes.
type Stream struct {
	w       io.Writer
	colored bool
	// progress is shared by both streams, since a pipe may end on the same screen.
	progress *Progress
	// failure keeps the error of a write, since a Printer does not return it.
	failure atomic.Pointer[error]
}

// NewStream wraps stdout or stderr. The progress may be nil.
func NewStream(w io.Writer, progress *Progress) *Stream {
	return &Stream{w: w, colored: terminalOf(w) != nil && os.Getenv("NO_COLOR") == "", progress: progress}
}

// terminalOf returns nil unless w is a terminal that takes control codes.
func terminalOf(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

func (s *Stream) Write(data []byte) (n int, err error) {
	s.progress.hideDuring(func() { n, err = s.w.Write(data) })
	if err != nil {
		s.failure.Store(new(err))
	}
	return n, err
}

// Colored reports whether the stream leads to a terminal that should get colour codes.
func (s *Stream) Colored() bool { return s.colored }

// Err returns the latest error of a write, or nil.
func (s *Stream) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}
