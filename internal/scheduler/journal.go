package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/state"
)

// step is one change: a placement added or removed, or a host or workload replaced.
type step struct {
	kind        stepKind
	placement   *state.Placement
	replaces    uint64 // the placement that an added one succeeds
	name        string
	oldHost     *state.Host
	oldWorkload *state.Workload
	note        *note
}

type stepKind uint8

const (
	added stepKind = iota
	removed
	hostReplaced
	workloadReplaced
)

type savepoint struct {
	steps    int
	counters state.Counters
}

func (s *Scheduler) savepoint() savepoint { return savepoint{len(s.rev.journal), s.st.Counters} }

func (s *Scheduler) rollbackTo(point savepoint) {
	for _, st := range slices.Backward(s.rev.journal[point.steps:]) {
		switch st.kind {
		case added:
			s.storePlacement(st.placement, -1)
		case removed:
			s.storePlacement(st.placement, 1)
		case hostReplaced:
			s.storeHost(st.name, st.oldHost)
		case workloadReplaced:
			s.storeWorkload(st.name, st.oldWorkload)
		}
	}
	s.rev.journal, s.st.Counters = s.rev.journal[:point.steps], point.counters
}

func (s *Scheduler) add(p *state.Placement, replaces uint64, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: added, placement: p, replaces: replaces, note: why})
	s.storePlacement(p, 1)
}

func (s *Scheduler) remove(p *state.Placement, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: removed, placement: p, note: why})
	s.storePlacement(p, -1)
}

// amend replaces a placement with one of the same id.
func (s *Scheduler) amend(p *state.Placement, amended state.Placement, why *note) {
	if p.Handover != amended.Handover { // which the tallies and the checker must learn of
		s.remove(p, nil)
		s.add(&amended, 0, why)
		return
	}
	s.rev.journal = append(s.rev.journal, step{kind: removed, placement: p}, step{kind: added, placement: &amended, note: why})
	s.st.ReplacePlacement(p, &amended)
}

// replaceHost stores a host, or deletes it if h is nil.
func (s *Scheduler) replaceHost(name string, h *state.Host, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: hostReplaced, name: name, oldHost: s.st.Host(name), note: why})
	s.storeHost(name, h)
}

// replaceWorkload stores a workload, or deletes it if w is nil.
func (s *Scheduler) replaceWorkload(name string, w *state.Workload, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: workloadReplaced, name: name, oldWorkload: s.st.Workload(name), note: why})
	s.storeWorkload(name, w)
}

// The store functions change the state, the columns and the tallies together.

func (s *Scheduler) storePlacement(p *state.Placement, sign int) {
	if sign > 0 {
		s.st.AddPlacement(p)
	} else {
		s.st.RemovePlacement(p)
	}
	if p.Handover != nil {
		s.current = nil // a checker knows where its workload's handover is
	}
	at := s.fleet.slots[p.Host]
	s.fleet.weigh(at)
	s.count(s.st.Workload(p.Workload), p, at, sign)
}

func (s *Scheduler) storeHost(name string, h *state.Host) {
	s.trimCaches()
	if h == nil {
		s.st.DeleteHost(name)
		s.fleet.remove(name)
		return
	}
	recount := func(sign int) {
		for p := range s.st.PlacementsOn(name) {
			s.count(s.st.Workload(p.Workload), p, s.fleet.slots[name], sign)
		}
	}
	if old := s.st.Host(name); old != nil && !slices.Equal(old.Visible, h.Visible) {
		recount(-1)
		defer recount(1)
	}
	s.st.PutHost(h)
	s.fleet.put(h)
}

func (s *Scheduler) storeWorkload(name string, w *state.Workload) {
	s.trimCaches()
	if w == nil {
		s.st.DeleteWorkload(name)
		return
	}
	old := s.st.Workload(name)
	s.st.PutWorkload(w)
	if old == nil || old.SpecRevision == w.SpecRevision {
		return
	}
	for p := range s.st.PlacementsOf(name) {
		s.count(old, p, s.fleet.slots[p.Host], -1)
	}
	for p := range s.st.PlacementsOf(name) {
		at := s.fleet.slots[p.Host]
		s.count(w, p, at, 1)
		s.fleet.weigh(at)
	}
}
