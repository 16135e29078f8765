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
	sweeping  bool // there may be silent hosts left to mark
	braked    bool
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

	ticker := time.NewTicker(w.liveness.tickInterval())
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
	if w.sweeping || w.engine.HasBacklog(time.Now()) {
		select {
		case <-ticks:
			w.tick()
		default:
		}
		return w.poll()
	}
	select {
	case j := <-w.queue:
		return j
	case <-ticks:
		w.tick()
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
	w.sweeping = w.sweeping && w.markSilent(now)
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
	entry, err := w.FSM.Propose(w.number, w.committed, batch, w.engine.Scheduler().State())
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

// markSilent marks one bounded revision's worth of silent hosts, and reports whether there were any.
func (w *writer) markSilent(now time.Time) bool {
	hosts, stage, silence := w.liveness.next(w.engine.Scheduler().State())
	if len(hosts) > 0 {
		marked := w.engine.MarkSilent(now, hosts, stage, silence)
		w.Logger.Warn("hosts are "+map[state.Liveness]string{state.Suspect: "suspect", state.Lost: "lost"}[stage], "count", marked, "first", hosts[0].Name)
	}
	return len(hosts) > 0
}

// tick moves the term's clock on, and looks for what has run out.
func (w *writer) tick() {
	st := w.engine.Scheduler().State()
	w.liveness.sweep(st)
	if w.sweeping = true; st.Braked() == w.braked {
		return
	}
	if w.braked = !w.braked; w.braked {
		w.Logger.Warn("the brake is on: most hosts are silent, so none becomes lost; if they are really gone, run 'berth brake release'")
	} else {
		w.Logger.Info("the brake is off")
	}
}
