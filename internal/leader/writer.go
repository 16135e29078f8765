package leader

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
)

// A batch takes no more requests once it is this large or has taken this long.
const (
	maxBatchBytes = 512 << 10
	maxBatchTime  = 20 * time.Millisecond
)

// writer is the one goroutine that owns the working state. It has one batch in flight at a time.
type writer struct {
	Config
	*term

	number    uint64
	committed *state.State
	engine    *engine.Engine
	jobs      []*job
	deciding  *job
	restoring *job // waits for the batch before it
	sweepDue  bool
}

func (w *writer) run(ctx context.Context) (err error) {
	// The term is read first: if it has changed by the end of the barrier, the fence will say so.
	w.number = w.Log.Term()
	if err := w.Log.Barrier(ctx); err != nil {
		return fmt.Errorf("catch up after the election: %w", err)
	}
	w.committed, _ = w.FSM.State()
	w.engine = engine.New(w.committed.Fork(), w.Engine)
	w.caughtUp.Store(true)
	defer w.contain(&err)
	defer func() {
		if w.restoring != nil {
			w.restoring.err = ErrNotDone
			close(w.restoring.done)
		}
	}()

	ticker := time.NewTicker(w.liveness.sweepInterval())
	defer ticker.Stop()
	for ctx.Err() == nil {
		w.decide(w.await(ctx, ticker.C))
		if err := w.commit(ctx); err != nil {
			return err
		}
		if w.restoring != nil {
			if err := w.restore(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// contain turns a panic into a refusal of the request that caused it. Left to kill this server, the
// request would be retried on the next leader and kill that one too.
func (w *writer) contain(err *error) {
	panicked := recover()
	if panicked == nil {
		return
	}
	*err = fmt.Errorf("panic: %v", panicked)
	w.Logger.Error("a decision failed and was discarded; this is a bug", "error", *err, "stack", string(debug.Stack()))
	if w.deciding != nil {
		w.deciding.err = problem.New(api.CodeInternal, "the leader failed on this request, which changed nothing; its log has the details")
		close(w.deciding.done)
	}
	w.finish(ErrNotDone)
}

// await returns once there is something to do, with the job that arrived if one did.
func (w *writer) await(ctx context.Context, ticks <-chan time.Time) *job {
	if w.sweepDue || w.engine.HasBacklog(time.Now()) {
		select {
		case <-ticks:
			w.sweepDue = true
		default:
		}
		return w.poll()
	}
	select {
	case j := <-w.queue:
		return j
	case <-ticks:
		w.sweepDue = true
	case <-ctx.Done():
	}
	return nil
}

func (w *writer) poll() *job {
	select {
	case j := <-w.queue:
		return j
	default:
		return nil
	}
}

// decide fills a batch: a bounded step of background work, and then whatever is queued.
func (w *writer) decide(j *job) {
	now := time.Now()
	if j != nil {
		w.engine.ForgetOldKeys(now)
	}
	w.deciding = nil
	if w.sweepDue {
		w.sweepDue = w.sweep(now)
	}
	if w.engine.HasBacklog(now) {
		w.engine.WorkOnBacklog(now)
	}
	for started := time.Now(); j != nil; j = w.poll() {
		if now = time.Now(); j.claimed.CompareAndSwap(false, true) {
			if j.restore != nil {
				w.restoring = j
				return
			}
			w.deciding = j
			j.outcome = w.do(now, j.request)
			w.deciding, w.jobs = nil, append(w.jobs, j)
		}
		if w.engine.BatchSize() >= maxBatchBytes || now.Sub(started) >= maxBatchTime {
			return
		}
	}
}

func (w *writer) do(now time.Time, request *engine.Request) *engine.Outcome {
	if request == nil {
		// A follower learns that an entry is committed only from the next, so the revision before
		// this batch is the newest that it will have without waiting for a timer.
		return &engine.Outcome{Revision: w.committed.Revision}
	}
	out := w.engine.Do(now, request)
	if out.Refusal == nil && !request.DryRun {
		switch op := request.Op.(type) {
		case engine.Register:
			w.liveness.hear(op.Name)
		case engine.Heartbeat:
			w.liveness.hear(op.Name)
		}
	}
	return out
}

// commit appends the batch, and only then answers. Refusals, replays and reads wait too: they were
// decided on a state that a deposed leader cannot tell from the current one.
func (w *writer) commit(ctx context.Context) error {
	batch := w.engine.TakeBatch()
	if len(w.jobs) == 0 && len(batch.Revisions) == 0 && batch.Forget == 0 {
		return nil
	}
	entry, err := fsm.Encode(w.number, w.committed, batch)
	if err != nil {
		w.finish(fmt.Errorf("encode a log entry: %w", err))
		return err
	}
	err = w.Log.Append(ctx, entry)
	if w.finish(answerTo(err)); err != nil {
		return err
	}
	w.committed, _ = w.FSM.State()
	// A later leader's entries may have been applied by now, and the engine knows nothing of them.
	if w.Log.Term() != w.number {
		return errors.New("the term has ended")
	}
	w.engine.Rebase(w.committed.Fork())
	return nil
}

// answerTo says what the outcome of an append means for the requests behind it.
func answerTo(err error) error {
	switch {
	case errors.Is(err, cluster.ErrNotAppended), errors.Is(err, fsm.ErrFenced):
		return ErrNotDone
	case err != nil:
		return ErrUnknown
	}
	return nil
}

func (w *writer) finish(err error) {
	for _, j := range w.jobs {
		j.err = err
		close(j.done)
	}
	w.jobs = nil
}

// sweep marks one bounded revision's worth of silent hosts, and reports whether more are due.
// Suspects go first, so that no replica moves to a host that is about to be lost as well.
func (w *writer) sweep(now time.Time) (more bool) {
	suspect, lost := w.liveness.overdue(w.engine.Scheduler().State(), w.SuspectAfter, w.LostAfter)
	if len(suspect) > 0 {
		marked := w.engine.MarkSilent(now, suspect, state.Suspect, w.SuspectAfter)
		w.Logger.Warn("hosts are suspect", "count", marked, "first", suspect[0].Name)
		return true
	}
	if len(lost) > 0 {
		marked := w.engine.MarkSilent(now, lost, state.Lost, w.LostAfter)
		w.Logger.Warn("hosts are lost", "count", marked, "first", lost[0].Name)
		return marked < len(lost)
	}
	return false
}
