package scheduler

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/move"
	"github.com/berth/berth/internal/scheduler/rank"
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
	return s.rules.For(w).Advice()
}

// Blockers says why the first few placements on a draining host are still there. It tries each move and
// takes it back, so it needs a state that it may change.
func (s *Scheduler) Blockers(host string) []api.Blocker {
	return move.New(s.newTxn(0), &s.moves).Blockers(host)
}

// HostTotals returns what is placed on a host.
func HostTotals(st *state.State, h *state.Host) *state.Totals { return txn.HostTotals(st, h) }

// maxForecastRounds bounds how many handovers ahead, for each workload, ForecastDrain looks.
const maxForecastRounds = 32

// ForecastDrain returns the warnings that the drain of some hosts would give from now on, if every handover
// succeeded. It carries the drain out, so it needs an unbounded Scheduler whose state is then thrown away.
func (s *Scheduler) ForecastDrain(hosts []string) (warnings []string) {
	st := s.State()
	for range maxForecastRounds {
		plan := s.Begin(0) // so that no deadline passes
		for _, w := range workloadsOn(st, hosts) {
			if _, starting := plan.tx.Handover(w.Name); starting != nil {
				plan.mover.Ready(starting)
			}
			plan.tx.Wake(w)
		}
		plan.Settle()
		if plan.tx.Steps() == 0 {
			break
		}
		warnings = append(warnings, plan.Warnings()...)
	}
	return warnings
}

// MayStopFirst is a quick test of whether ForecastDrain could have anything to say.
func MayStopFirst(st *state.State, hosts []string) bool {
	return slices.ContainsFunc(workloadsOn(st, hosts), func(w *state.Workload) bool {
		return w.Spec.Handover > 0 && (move.HasHardNearRule(w) || len(st.NearRulesPicking(w)) > 0)
	})
}

func workloadsOn(st *state.State, hosts []string) (workloads []*state.Workload) {
	seen := map[string]bool{}
	for _, host := range hosts {
		for p := range st.PlacementsOn(host) {
			if !seen[p.Workload] {
				seen[p.Workload], workloads = true, append(workloads, st.Workload(p.Workload))
			}
		}
	}
	return workloads
}
