// Package enginetest drives an engine with one-line commands, and commits what it decides to a real
// FSM, as a leader would.
package enginetest

import (
	"bytes"
	"crypto/sha256"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/state"
)

// Leader is an engine, its FSM and a clock.
type Leader struct {
	T      testing.TB
	Engine *engine.Engine
	FSM    *FSM
	// Follower decodes and applies each entry, which the leader's own FSM does not.
	Follower *FSM
	Now      time.Time
	// Cancel, if set, stops a dry run once it is closed.
	Cancel chan struct{}
}

// New returns the Leader of an empty cluster.
func New(t testing.TB) *Leader {
	l := &Leader{T: t, FSM: NewFSM(t), Follower: NewFSM(t), Now: time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)}
	l.Elect(engine.Options{})
	return l
}

// FSM is a real one, with the states that it publishes.
type FSM struct {
	*fsm.FSM
	*state.Published
}

// NewFSM returns an FSM that fails the test if it cannot apply an entry.
func NewFSM(t testing.TB) *FSM {
	committed := state.NewPublished()
	return &FSM{fsm.New(committed, func(err error) { t.Errorf("the FSM stopped: %v", err) }), committed}
}

// Elect starts again from the committed state, as a new leader does.
func (l *Leader) Elect(options engine.Options) {
	l.Engine = engine.New(l.State().Fork(), options)
}

// State returns the committed state.
func (l *Leader) State() *state.State {
	st, _ := l.FSM.State()
	return st
}

// Commit appends the engine's batch to the log.
func (l *Leader) Commit() {
	l.T.Helper()
	entry, err := l.FSM.Propose(1, l.State(), l.Engine.TakeBatch(), l.Engine.Scheduler().State())
	if err != nil {
		l.T.Fatal(err)
	}
	Apply(l.T, l.FSM, entry)
	Apply(l.T, l.Follower, entry)
	l.Engine.Rebase(l.State().Fork())
}

// Apply gives an FSM an entry that it must accept.
func Apply(t testing.TB, f *FSM, entry []byte) {
	t.Helper()
	if response := f.Apply(&raft.Log{Term: 1, Data: entry}); response != nil {
		t.Fatalf("the FSM refused an entry: %v", response)
	}
}

// Snapshot returns the bytes of an FSM's snapshot.
func Snapshot(t testing.TB, f *FSM) []byte {
	t.Helper()
	snapshot, err := f.Snapshot()
	var sink memorySink
	if err == nil {
		err = snapshot.Persist(&sink)
	}
	if err != nil {
		t.Fatal(err)
	}
	return sink.Bytes()
}

// Restored returns a new FSM restored from another's snapshot.
func Restored(t testing.TB, from *FSM) *FSM {
	t.Helper()
	f := NewFSM(t)
	if err := f.Restore(io.NopCloser(bytes.NewReader(Snapshot(t, from)))); err != nil {
		t.Fatal(err)
	}
	return f
}

type memorySink struct{ bytes.Buffer }

func (*memorySink) ID() string    { return "memory" }
func (*memorySink) Cancel() error { return nil }
func (*memorySink) Close() error  { return nil }

func hash(text string) state.Hash {
	sum := sha256.Sum256([]byte(text))
	return state.Hash(sum[:])
}
