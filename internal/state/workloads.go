package state

import (
	"cmp"
	"iter"
	"slices"
)

// Progress counts a workload's placed replicas. One that is being handed over counts once.
type Progress struct {
	Placed      int
	Unreachable int // among those placed
	Draining    int // among those placed: on a host that is draining
	// Leaving and Starting are the ids in the handover that is in flight, or zero.
	Leaving, Starting uint64
}

// Demand is how many replicas the workloads ask for.
type Demand struct {
	Replicas int // in all, of workloads with a fixed count
	PerHost  int // the number of per-host workloads
}

// workloadEntry is a workload and its placements. Only the fork that made it may change it.
type workloadEntry struct {
	fork     *forkMark
	workload *Workload
	Progress
	placements placementTree

	indexed *Workload // the version in the waiting indexes, if any
	dirty   bool      // it is in State.dirty
}

var noWorkload workloadEntry

func (e *workloadEntry) count(p *Placement, on *Host, sign int) {
	if p.Handover != nil {
		id := &e.Leaving
		if p.Starting() {
			id = &e.Starting
		}
		if sign > 0 {
			*id = p.ID
		} else if *id == p.ID { // a revision's events may start one handover before they end another
			*id = 0
		}
	}
	if p.Starting() {
		return
	}
	e.Placed += sign
	if p.Unreachable {
		e.Unreachable += sign
	}
	if on.Availability == Draining {
		e.Draining += sign
	}
}

func (s *State) workloadEntry(name string) *workloadEntry {
	e, _ := s.workloads.Get(name)
	return cmp.Or(e, &noWorkload)
}

// editWorkload returns this fork's own entry for a workload, which it makes if there is none.
func (s *State) editWorkload(name string) *workloadEntry {
	e := s.workloadEntry(name)
	if e.fork != s.fork {
		e = new(*e)
		e.fork = s.fork
		e.placements.detach()
		s.workloads.Set(name, e)
	}
	if !e.dirty {
		e.dirty, s.dirty = true, append(s.dirty, e)
	}
	return e
}

// Workload returns the named workload, or nil.
func (s *State) Workload(name string) *Workload { return s.workloadEntry(name).workload }

// Progress counts the named workload's placed replicas.
func (s *State) Progress(name string) Progress { return s.workloadEntry(name).Progress }

// Workloads yields the workloads by name.
func (s *State) Workloads() iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		s.workloads.Scan(func(_ string, e *workloadEntry) bool { return yield(e.workload) })
	}
}

// WorkloadCount returns the number of workloads.
func (s *State) WorkloadCount() int { return s.workloads.Len() }

// Demand returns how many replicas the workloads ask for.
func (s *State) Demand() Demand { return s.demand }

// PutWorkload stores a workload in place of any of its name. Its placements stay, and reserve what
// it now needs.
func (s *State) PutWorkload(w *Workload) {
	e := s.editWorkload(w.Name)
	if old := e.workload; old != nil {
		s.unindex(old)
		if !slices.Equal(old.Spec.Resources, w.Spec.Resources) || !slices.Equal(old.Spec.Ports, w.Spec.Ports) {
			for p := range e.placements.all() {
				usage := &s.editHost(p.Host).usage
				usage.release(p, old)
				usage.reserve(p, w)
			}
		}
	}
	s.index(w)
	e.workload = w
}

// DeleteWorkload forgets a workload that has no placements.
func (s *State) DeleteWorkload(name string) {
	if s.Workload(name) != nil {
		e := s.editWorkload(name)
		s.unindex(e.workload)
		s.workloads.Delete(name)
		e.workload = nil
		s.updateWaiting(e) // not left for Seal, since a rollback may give its serial to another workload
	}
}

func (s *State) index(w *Workload) {
	s.labels.add(w)
	s.apartRules.add(w)
	s.nearRules.add(w)
	s.softNearRules.add(w)
	s.demand.add(w, 1)
}

func (s *State) unindex(w *Workload) {
	s.labels.remove(w)
	s.apartRules.remove(w)
	s.nearRules.remove(w)
	s.softNearRules.remove(w)
	s.demand.add(w, -1)
}

func (d *Demand) add(w *Workload, sign int) {
	d.Replicas += sign * w.Spec.Replicas
	if w.Spec.PerHost {
		d.PerHost += sign
	}
}
