package leader

import (
	"time"

	"github.com/berth/berth/internal/state"
)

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
	w.tickLeases()
	if w.sweeping = true; st.Braked() == w.braked {
		return
	}
	if w.braked = !w.braked; w.braked {
		w.Logger.Warn("the brake is on: most hosts are silent, so none becomes lost; if they are really gone, run 'berth brake release'")
	} else {
		w.Logger.Info("the brake is off")
	}
}

// tickLeases sends a tick through the queue, so that no lease runs out while its renewal is waiting
// there. A holder that gets no answer cannot renew again, so a stall of the queue or of the log counts
// as one tick. The price: leases last longer while the leader is overloaded.
func (w *writer) tickLeases() {
	if w.tickQueued || w.flight != nil && w.flight.ticked {
		return
	}
	if w.flight != nil {
		w.flight.ticked = true
	}
	select {
	case w.queue <- &job{isTick: true}:
		w.tickQueued = true
	default:
	}
}
