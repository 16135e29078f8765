// Package engine says what each operation means: declaring, patching, pruning, registering, and
// doing each of them once. It is pure: it is handed the time, and hands back a batch for the log.
package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

// SchedulerActor is the actor of the revisions that nobody asked for.
const SchedulerActor = "scheduler"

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

// transaction is one request at work.
type transaction struct {
	*scheduler.Scheduler
	st      *state.State
	options Options
	now     time.Time
	force   bool
	out     *Outcome
	// tokenEvent is set by an operation that creates or revokes a token, and does nothing else.
	tokenEvent *state.Event
	// drained are the hosts that the request asked to drain.
	drained []string
	// written are the workloads whose leases start afresh, or end, if the request is carried out.
	written []string
	// mayStrand is set by operations that are facts, or that strand nothing of their own accord.
	mayStrand bool
	// settled, if set, runs once the placements have settled, and may still refuse.
	settled func() error
}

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
	e.scheduler.Begin(now.UnixMilli())
	t := &transaction{Scheduler: e.scheduler, st: st, options: e.options, now: now, force: req.Force, out: out}
	if err := t.run(req); err != nil {
		e.scheduler.Rollback()
		return &Outcome{Revision: st.Revision, Refusal: problem.From(err)}
	}
	if e.rehearsing {
		t.warnOfWhatStays()
	}
	e.renderSubject(req.Op.subject(), out)
	if req.DryRun {
		e.scheduler.Rollback()
		return out
	}
	t.storeToken()
	e.keepLeases(t)
	e.commit(out.change)
	out.Revision = st.Revision
	return out
}

func (t *transaction) run(req *Request) error {
	if err := t.checkRevision(req.Op.subject(), req.IfMatch); err != nil {
		return err
	}
	before := sizeOf(t.st)
	if err := req.Op.edit(t); err != nil {
		return err
	}
	if t.tokenEvent != nil {
		t.out.change = t.tokenRevision(req.Actor)
		return nil
	}
	if err := checkGrowth(before, sizeOf(t.st)); err != nil {
		return err
	}
	t.Settle()
	if t.settled != nil {
		if err := t.settled(); err != nil {
			return err
		}
	}
	var stranded []*state.Placement
	t.out.change, stranded = t.Result(req.Actor)
	if len(stranded) > 0 && !t.force && !t.mayStrand {
		return t.wouldStrand(stranded)
	}
	return nil
}

func (e *Engine) commit(r *state.Revision) {
	e.scheduler.Commit(r)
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

func (t *transaction) checkRevision(of subject, want *uint64) error {
	if want == nil {
		return nil
	}
	var have uint64
	if h := t.st.Host(of.host); h != nil {
		have = h.Revision
	} else if w := t.st.Workload(of.workload); w != nil {
		have = w.Revision
	}
	if have == *want {
		return nil
	}
	if have == 0 {
		return problem.New(api.CodeChanged, "%s does not exist, so it is not at revision %d", of.host+of.workload, *want)
	}
	return problem.New(api.CodeChanged, "%s is at revision %d, not %d; read it again", of.host+of.workload, have, *want)
}

const (
	maxStrandedListed = 1000
	maxStrandedNamed  = 3
)

func (t *transaction) wouldStrand(stranded []*state.Placement) error {
	var named []string
	for _, p := range stranded[:min(len(stranded), maxStrandedNamed)] {
		named = append(named, fmt.Sprintf("%s/%d on %s", p.Workload, p.Replica, p.Host))
	}
	if more := len(stranded) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	p := problem.New(api.CodeWouldStrand, "this would leave placed replicas with no host: %s; make room first, or force it", strings.Join(named, ", "))
	for _, placement := range stranded[:min(len(stranded), maxStrandedListed)] {
		p.Stranded = append(p.Stranded, view.Placement(placement, nil))
	}
	return p
}

// HasBacklog reports whether WorkOnBacklog has anything to try.
func (e *Engine) HasBacklog(now time.Time) bool {
	_, expired := e.leases.expired()
	return expired || e.scheduler.HasBacklog(now.UnixMilli()) || e.firstTokenIsDue()
}

// WorkOnBacklog spends one bounded revision on leases that have run out, or on replicas that wait.
func (e *Engine) WorkOnBacklog(now time.Time) {
	if e.firstTokenIsDue() {
		e.createFirstToken(now)
	}
	if _, expired := e.leases.expired(); expired {
		e.releaseExpired(now)
		return
	}
	e.scheduler.Begin(now.UnixMilli())
	e.scheduler.TakeUpBacklog()
	e.settleUnasked()
}

// settleUnasked ends a revision that is the scheduler's own doing.
func (e *Engine) settleUnasked() {
	e.scheduler.Settle()
	r, _ := e.scheduler.Result(SchedulerActor)
	e.commit(r)
}
