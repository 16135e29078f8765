// Package fsm is Berth's raft.FSM: the fence, and the formats of log entries and snapshots.
//
// The log carries the leader's decisions, never requests. The FSM evaluates no rule, so a later
// scheduler cannot change what an old log means.
//
// The formats are a promise. The records are not, so nothing here hands one to a program outside
// this module; to embed Berth, use package server.
package fsm

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/state"
)

// ErrFenced is the response to an entry that was decided in another term or on another state.
var ErrFenced = errors.New("the entry was decided on stale state")

// FSM applies committed entries, and publishes the states that they lead to.
type FSM struct {
	committed *state.Published
	failed    atomic.Pointer[error]
	stop      func(error)
	proposed  atomic.Pointer[proposal]
	// parts are those of a restore that has not ended. Raft calls the FSM from one goroutine.
	parts []io.Reader
}

var _ raft.FSM = (*FSM)(nil)

// New returns an FSM that publishes to committed. If an entry cannot be applied it calls stop, once,
// and takes no more: skipping the entry would let this server drift from the others.
func New(committed *state.Published, stop func(error)) *FSM {
	return &FSM{committed: committed, stop: stop}
}

// Apply stores an entry that passes the fence. Its response is nil or an error.
func (f *FSM) Apply(log *raft.Log) any {
	if failure := f.failed.Load(); failure != nil {
		return *failure
	}
	err := f.apply(log)
	if err != nil && !errors.Is(err, ErrFenced) {
		err = fmt.Errorf("apply log entry %d: %w", log.Index, err)
		f.failed.Store(&err)
		f.stop(err)
	}
	return err
}

func (f *FSM) apply(log *raft.Log) error {
	e, next, err := f.read(log.Data)
	if err != nil {
		return err
	}
	committed, _ := f.committed.State()
	if e.Term != log.Term || e.Previous != committed.LastEntry {
		return ErrFenced
	}
	switch {
	case next != nil:
		f.parts = nil // an ordinary entry means that any restore was abandoned
		f.committed.Publish(next)
		return nil
	case e.Part != nil:
		next, err = f.applyPart(committed, e.Part)
	case e.format > max(committed.Format(), e.Batch.Format):
		// The state could otherwise come to hold records that no snapshot of it may have.
		err = fmt.Errorf("it has format version %d, but the cluster is at format %d", e.format, committed.Format())
	default:
		next, f.parts = committed.Fork(), nil
		err = next.ApplyBatch(&e.Batch)
	}
	if err != nil {
		return err
	}
	next.LastEntry = e.ID
	f.committed.Publish(next)
	return nil
}

// Snapshot captures the committed state, at no cost to Apply.
func (f *FSM) Snapshot() (raft.FSMSnapshot, error) {
	if failure := f.failed.Load(); failure != nil {
		return nil, *failure // or Raft would compact away entries that were never applied
	}
	if f.parts != nil {
		return nil, errRestoring // the parts so far are only in the log
	}
	st, _ := f.committed.State()
	return snapshot{st}, nil
}

// Restore replaces the state with a snapshot's, or leaves it alone if the snapshot is bad.
func (f *FSM) Restore(r io.ReadCloser) error {
	st := state.New()
	if err := ReadSnapshot(r, st); err != nil {
		err = fmt.Errorf("read snapshot: %w", err)
		if isFromNewerBuild(err) && f.failed.Load() == nil {
			f.failed.Store(&err)
			f.stop(err)
		}
		return err
	}
	f.parts = nil
	f.committed.Publish(st)
	return nil
}
