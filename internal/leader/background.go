package leader

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
)

// workInBackground gives the batch one bounded step of the work that nobody asked for.
func (w *writer) workInBackground() {
	now := time.Now()
	if w.sweeping {
		w.sweeping = false
		w.inBackground(engine.SilentHosts, now, func() { w.sweeping = w.markSilent(now) })
	}
	w.stepped = w.sweeping
	w.inBackground(engine.AllBacklog, now, func() {
		if w.engine.HasBacklog(now) {
			w.engine.WorkOnBacklog(now)
			w.stepped = true
		}
	})
}

// inBackground does some work unless it has been set aside, and leaves word of it in case it is slow or panics.
func (w *writer) inBackground(work engine.Work, now time.Time, do func()) {
	if w.setAside.Has(work, "") {
		return
	}
	w.background = work
	w.monitor.setDeciding(activity{work: string(work), since: now})
	do()
	w.monitor.setDeciding(activity{})
	w.background = ""
}

// recoverPanic ends this run of the writer after a panic, which has spoilt its working state. Left to kill
// this server, the same request or background task would go on to kill each next leader.
func (w *writer) recoverPanic(err *error) {
	panicked := recover()
	if panicked == nil {
		return
	}
	*err = fmt.Errorf("panic: %v", panicked)
	w.monitor.setDeciding(activity{})
	fields := []any{"error", *err, "stack", string(debug.Stack())}
	switch task := w.engine.Blame(w.background); {
	case task != engine.Task{}:
		w.monitor.setSetAside(w.setAside.Tasks())
		w.Logger.Error("a background task failed and is set aside; this is a bug", append([]any{"task", task.String()}, fields...)...)
		if w.deciding != nil { // it only woke the task, and will succeed when it is retried
			w.jobs = append(w.jobs, w.deciding)
		}
	case w.deciding != nil:
		w.Logger.Error("a request failed and was discarded; this is a bug", append([]any{"request", describe(w.deciding.request)}, fields...)...)
		if s := w.deciding.sequence; s != nil {
			s.panicked = true
		}
		finish([]*job{w.deciding}, errPanicked())
	case w.restoring != nil && w.background == "":
		w.Logger.Error("a restore failed; this is a bug", fields...)
		finish([]*job{w.restoring}, errPanicked())
		w.restoring = nil
	default:
		w.Logger.Error("background work failed, and is tried again one task at a time; this is a bug", fields...)
	}
}

func errPanicked() error {
	return problem.New(api.CodeInternal, "the leader failed on this request, which changed nothing; its log has the details")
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
	w.inBackground(engine.SilentHosts, time.Now(), func() { w.liveness.sweep(st) })
	w.tickLeases()
	w.sweeping = true
	if st.Braked() == w.braked {
		return
	}
	w.braked = !w.braked
	if w.braked {
		w.Logger.Warn("the brake is on: most hosts are silent, so none becomes lost; if they are really gone, run 'berth brake release'")
	} else {
		w.Logger.Info("the brake is off")
	}
}

// tickLeases sends a tick through the queue, so that no lease runs out while its renewal is waiting
// there. A holder that gets no answer cannot renew again, so a stall of the queue or of the log counts
// as one tick. The price: leases last longer while the leader is overloaded.
func (w *writer) tickLeases() {
	if w.tickQueued || w.inFlight != nil && w.inFlight.ticked {
		return
	}
	if w.inFlight != nil {
		w.inFlight.ticked = true
	}
	select {
	case w.queue <- &job{isTick: true}:
		w.tickQueued = true
	default:
	}
}
