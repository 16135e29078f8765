package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/berth/berth/internal/state"
)

const maxPartBytes = 512 << 10

var errRestoring = errors.New("a restore is under way")

// part is a piece of a snapshot that travels through the log. The state changes with the last.
//
// Raft has a Restore of its own, but it replaces the leader's state before anything is committed, so
// a leader that fails just then is left with a state that the others never had.
type part struct {
	First bool   `cbor:"1,keyasint,omitempty"`
	Last  bool   `cbor:"2,keyasint,omitempty"`
	Data  []byte `cbor:"3,keyasint,omitempty"`
}

// EncodeRestore hands commit, one at a time, the log entries that replace a state with another. Each
// is fenced on the one before, so unless all of them commit with no other between, nothing changes.
func EncodeRestore(term uint64, on, with *state.State, commit func(entry []byte) error) error {
	if with.Format() < on.Format() {
		return fmt.Errorf("a restore cannot lower the format from %d to %d", on.Format(), with.Format())
	}
	w := &partWriter{term: term, previous: on.LastEntry, format: with.Format(), commit: commit}
	if err := WriteSnapshot(w, with); err != nil {
		return err
	}
	return w.send(part{Last: true})
}

type partWriter struct {
	term, previous uint64
	format         int
	begun          bool
	commit         func([]byte) error
}

func (w *partWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, maxPartBytes) {
		if err := w.send(part{Data: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *partWriter) send(p part) error {
	p.First = !w.begun
	e := entry{Term: w.term, Previous: w.previous, ID: rand.Uint64(), Part: &p, format: w.format}
	w.begun, w.previous = true, e.ID
	data, err := e.encode()
	if err != nil {
		return err
	}
	return w.commit(data)
}

// applyPart returns the state that follows a part.
func (f *FSM) applyPart(committed *state.State, p *part) (*state.State, error) {
	if p.First {
		f.parts = nil
	}
	f.parts = append(f.parts, bytes.NewReader(p.Data))
	if !p.Last {
		return committed.Fork(), nil
	}
	whole := io.MultiReader(f.parts...)
	f.parts = nil
	st := state.New()
	if err := ReadSnapshot(whole, st); err != nil {
		return nil, fmt.Errorf("read the restored state: %w", err)
	}
	return st, nil
}
