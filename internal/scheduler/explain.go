package scheduler

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/move"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/stop"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// Pending returns how many of a workload's replicas have no host.
func (s *Scheduler) Pending(w *state.Workload) int { return s.rules.Pending(w) }

// Reasons says why the hosts cannot take another replica of a workload.
func (s *Scheduler) Reasons(w *state.Workload) []api.Reason { return s.rules.For(w).Reasons() }

// Explain says how every host would treat one more replica: those that fit, best first, and then
// the others by name.
func (s *Scheduler) Explain(w *state.Workload) []api.Verdict {
	return rank.NewScorer(s.rules.For(w)).Verdicts()
}

// Advice lists the ways in which a workload's rules cannot do on this fleet what their author
// probably meant. With no hosts there is nothing to judge by.
func (s *Scheduler) Advice(w *state.Workload) []string {
	if s.State().HostCount() == 0 {
		return nil
	}
	return s.rules.At(w, w.Version).Advice()
}

// Blockers says why the first few placements on a draining host are still there. It tries each move and
// takes it back, so it needs a state that it may change.
func (s *Scheduler) Blockers(host string) []api.Blocker {
	return move.New(s.newTxn(0), &s.moves).Blockers(host)
}

// HostTotals returns what is placed on a host.
func HostTotals(st *state.State, h *state.Host) *state.Totals { return txn.HostTotals(st, h) }

// WaitsFor says what a waiting placement waits for.
func WaitsFor(st *state.State, p *state.Placement) string { return stop.Explain(st, p) }
