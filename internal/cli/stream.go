package cli

import (
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/term"
)

// stream is stdout or stderr, with what is known of where it leads.
type stream struct {
	w        io.Writer
	coloured bool
	// progress is shared by both streams, since a pipe may end on the same screen.
	progress *progress
	// failure keeps an error of writing, since printers do not return one.
	failure atomic.Pointer[error]
}

func newStream(w io.Writer, progress *progress) *stream {
	return &stream{w: w, coloured: terminalOf(w) != nil && os.Getenv("NO_COLOR") == "", progress: progress}
}

// terminalOf returns nil unless w is a terminal that takes control codes.
func terminalOf(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

func (s *stream) Write(data []byte) (n int, err error) {
	s.progress.makeWayFor(func() { n, err = s.w.Write(data) })
	if err != nil {
		s.failure.Store(new(err))
	}
	return n, err
}
