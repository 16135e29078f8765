// Package engine says what each operation means: declaring, patching, pruning, registering, and
// doing each of them once. It is pure: it is handed the time, and hands back a batch for the log.
package engine

import (
	"time"

	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

// Engine decides on a working state. It belongs to one goroutine.
type Engine struct {
	scheduler  *scheduler.Scheduler
	options    Options
	leases     leases
	rehearsing bool // it holds up nobody, however long it takes

	batch     state.Batch
	batchSize int
}

// Options are the operator's settings.
type Options struct {
	// DeclaredOnly makes a host that nobody declared register cordoned.
	DeclaredOnly bool
	// FirstToken, if set, becomes an admin token in a cluster that has never had a token.
	FirstToken *state.SecretHash
}

// Request is an operation and the terms it is asked on.
type Request struct {
	Op    Op
	Actor string
	// Token, if set, must still be good when the request is decided.
	Token  *state.Token
	DryRun bool
	Force  bool
	// IfMatch, if set, is the revision that the operation's subject must have; 0 if it must not exist.
	IfMatch *uint64
	// Key, if not zero, makes the request take effect once. Fingerprint stands for the rest of it.
	Key, Fingerprint state.Hash
}

// Op is an operation. Its input has been validated, as far as can be without the state.
type Op interface {
	// edit makes the operation's changes, which are undone if it returns an error.
	edit(*transaction) error
	subject() subject
}

// subject names the one host or workload that an operation concerns, if there is one.
type subject struct{ host, workload string }

// New returns an Engine that owns a state.
func New(st *state.State, options Options) *Engine {
	e := &Engine{scheduler: scheduler.New(st), options: options}
	e.scheduler.WakeAll()
	return e
}

// Scheduler returns the scheduler, and through it the working state, for reading.
func (e *Engine) Scheduler() *scheduler.Scheduler { return e.scheduler }

// BatchSize estimates the bytes of what has been decided since the last TakeBatch.
func (e *Engine) BatchSize() int { return e.batchSize }

// TakeBatch returns what has been decided, and starts a new batch.
func (e *Engine) TakeBatch() *state.Batch {
	batch := e.batch
	e.batch, e.batchSize = state.Batch{}, 0
	return &batch
}

// Rebase continues on a fork of the state that the last batch was committed to.
func (e *Engine) Rebase(fork *state.State) { e.scheduler.Rebase(fork) }

// Do carries out a request as one revision, or refuses it and changes nothing.
func (e *Engine) Do(now time.Time, req *Request) *Outcome {
	if st := e.scheduler.State(); req.Token != nil {
		if refusal := CheckToken(st, req.Token, now); refusal != nil {
			return &Outcome{Revision: st.Revision, Refusal: refusal}
		}
	}
	if req.Key == (state.Hash{}) || req.DryRun {
		return e.decide(now, req)
	}
	if receipt := e.scheduler.State().Receipt(req.Key); receipt != nil {
		return e.replay(receipt, req)
	}
	out := e.decide(now, req)
	e.keepReceipt(now, req, out)
	return out
}

func (e *Engine) decide(now time.Time, req *Request) *Outcome {
	st := e.scheduler.State()
	out := &Outcome{Revision: st.Revision, dryRun: req.DryRun}
	t := &transaction{Plan: e.scheduler.Begin(now.UnixMilli()), explainer: e.scheduler, st: st, options: e.options, now: now, force: req.Force, out: out}
	if err := t.run(req); err != nil {
		t.Rollback()
		return &Outcome{Revision: st.Revision, Refusal: problem.From(err)}
	}
	if e.rehearsing {
		t.warnOfWhatStays()
	}
	e.renderSubject(req.Op.subject(), out)
	if req.DryRun {
		t.Rollback()
		return out
	}
	t.storeToken()
	e.keepLeases(t)
	e.commit(t.Plan, out.change)
	out.Revision = st.Revision
	return out
}

func (e *Engine) commit(plan *scheduler.Plan, r *state.Revision) {
	plan.Commit(r)
	if r != nil {
		e.batch.Revisions = append(e.batch.Revisions, r)
		e.batchSize += r.Size()
	}
}

func (e *Engine) renderSubject(of subject, out *Outcome) {
	st, v := e.scheduler.State(), view.Through(e.scheduler)
	if h := st.Host(of.host); h != nil {
		render := v.HostSummary // the blockers are found later, off the writer
		if e.rehearsing {
			render = v.Host
		}
		out.host = new(render(h))
	}
	if w := st.Workload(of.workload); w != nil {
		out.workload = new(v.Workload(w))
	}
}
