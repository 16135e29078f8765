package state

import (
	"iter"
	"slices"
)

// waits reports whether time, or a change elsewhere, could let the workload place, move or replace a replica.
func (s *State) waits(e *workloadEntry) bool {
	w := e.workload
	return w != nil && (w.Spec.PerHost || e.Placed < s.Wanted(w) || e.Unreachable+e.Draining+e.Handovers+e.Trials > 0 ||
		slices.ContainsFunc(w.Backoffs, Backoff.InForce) ||
		w.Rollout != nil && w.Rollout.Phase != Paused && (!w.Rollout.Finished() || e.outdated() > 0))
}

// Seal brings the indexes of waiting workloads up to date, and must be called before a State is shared.
// They are updated lazily, here or when read, because most workloads wait only within one revision.
func (s *State) Seal() {
	if s.dirty == nil {
		return
	}
	for _, e := range s.dirty {
		e.dirty = false
		s.updateWaiting(e)
	}
	s.dirty = nil
}

func (s *State) updateWaiting(e *workloadEntry) {
	var w *Workload
	if s.waits(e) {
		w = e.workload
	}
	if w == e.indexed {
		return
	}
	if e.indexed != nil {
		s.waiting.Delete(e.indexed)
		s.waitingRules.remove(e.indexed)
		s.countShape(e.indexed, -1)
	}
	e.indexed = w
	if w != nil {
		s.waiting.Set(w)
		s.waitingRules.add(w)
		s.countShape(w, 1)
	}
}

// Waits reports whether the named workload is among the Waiting.
func (s *State) Waits(name string) bool { return s.waits(s.workloadEntry(name)) }

// Waiting yields, in PlacingOrder, the workloads that are per-host, are backed off a host, are rolling out, or have a
// replica that is pending, unreachable, draining or being handed over.
func (s *State) Waiting() iter.Seq[*Workload] { return s.WaitingAfter(nil) }

// WaitingAfter yields the Waiting workloads that come after one, or all of them if it is nil.
func (s *State) WaitingAfter(last *Workload) iter.Seq[*Workload] {
	s.Seal()
	if last == nil {
		return s.waiting.Scan
	}
	return func(yield func(*Workload) bool) {
		ascend(s.waiting, last, func(w *Workload) bool { return w.Serial == last.Serial || yield(w) })
	}
}

// WaitingCount returns the number of Waiting workloads.
func (s *State) WaitingCount() int {
	s.Seal()
	return s.waiting.Len()
}

// WaitingRulesMatching returns the distinct hard near and apart rules of Waiting workloads whose
// selectors match a workload.
func (s *State) WaitingRulesMatching(w *Workload) []HeldRule {
	s.Seal()
	return s.waitingRules.selecting(w.Visible)
}
