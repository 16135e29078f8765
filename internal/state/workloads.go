package state

import (
	"iter"
	"slices"
)

// Progress counts a workload's placements.
type Progress struct {
	Placed      int
	Unreachable int // among those placed
}

// Demand is how many replicas the workloads ask for.
type Demand struct {
	Replicas int // in all, of workloads with a fixed count
	PerHost  int // the number of per-host workloads
}

type counted struct {
	workload *Workload
	Progress
}

// waits reports whether a change elsewhere could let the workload place or move a replica.
func (c counted) waits() bool {
	return c.workload != nil && (c.workload.Spec.PerHost || c.Placed < c.workload.Spec.Replicas || c.Unreachable > 0)
}

// Workload returns the named workload, or nil.
func (s *State) Workload(name string) *Workload {
	c, _ := s.workloads.Get(name)
	return c.workload
}

// Progress counts the named workload's placements.
func (s *State) Progress(name string) Progress {
	c, _ := s.workloads.Get(name)
	return c.Progress
}

// Workloads yields the workloads by name.
func (s *State) Workloads() iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		s.workloads.Scan(func(_ string, c counted) bool { return yield(c.workload) })
	}
}

// WorkloadCount returns the number of workloads.
func (s *State) WorkloadCount() int { return s.workloads.Len() }

// Demand returns how many replicas the workloads ask for.
func (s *State) Demand() Demand { return s.demand }

// Waiting yields, in PlacingOrder, the workloads that are per-host or have a replica that is
// pending or unreachable.
func (s *State) Waiting() iter.Seq[*Workload] { return s.waiting.Scan }

// WaitingAfter yields the Waiting workloads that come after one, or all of them if it is nil.
func (s *State) WaitingAfter(last *Workload) iter.Seq[*Workload] {
	if last == nil {
		return s.Waiting()
	}
	return func(yield func(*Workload) bool) {
		s.waiting.Ascend(last, func(w *Workload) bool { return w.Serial == last.Serial || yield(w) })
	}
}

// WaitingCount returns the number of Waiting workloads.
func (s *State) WaitingCount() int { return s.waiting.Len() }

// Waits reports whether the named workload is among the Waiting.
func (s *State) Waits(name string) bool {
	c, _ := s.workloads.Get(name)
	return c.waits()
}

// PutWorkload stores a workload in place of any of its name. Its placements stay, and reserve what
// it now needs.
func (s *State) PutWorkload(w *Workload) {
	before, _ := s.workloads.Get(w.Name)
	if old := before.workload; old != nil {
		s.unindex(old)
		if !slices.Equal(old.Spec.Resources, w.Spec.Resources) || !slices.Equal(old.Spec.Ports, w.Spec.Ports) {
			for p := range s.PlacementsOf(w.Name) {
				u := s.Usage(p.Host)
				u.release(p, old)
				u.reserve(p, w)
				s.usage.Set(p.Host, u)
			}
		}
	}
	s.index(w)
	s.replaceCounted(before, counted{w, before.Progress})
}

// DeleteWorkload forgets a workload that has no placements.
func (s *State) DeleteWorkload(name string) {
	if before, ok := s.workloads.Delete(name); ok {
		s.unindex(before.workload)
		s.replaceCounted(before, counted{})
	}
}

func (s *State) index(w *Workload) {
	s.labels.add(w)
	s.apartRules.add(w)
	s.nearRules.add(w)
	s.demand.add(w, 1)
}

func (s *State) unindex(w *Workload) {
	s.labels.remove(w)
	s.apartRules.remove(w)
	s.nearRules.remove(w)
	s.demand.add(w, -1)
}

func (d *Demand) add(w *Workload, sign int) {
	d.Replicas += sign * w.Spec.Replicas
	if w.Spec.PerHost {
		d.PerHost += sign
	}
}

func (s *State) replaceCounted(before, after counted) {
	if after.workload != nil {
		s.workloads.Set(after.workload.Name, after)
	}
	if before.workload == after.workload && before.waits() == after.waits() {
		return
	}
	if before.waits() {
		s.waiting.Delete(before.workload)
		s.waitingRules.remove(before.workload)
		s.countShape(before.workload, -1)
	}
	if after.waits() {
		s.waiting.Set(after.workload)
		s.waitingRules.add(after.workload)
		s.countShape(after.workload, 1)
	}
}
