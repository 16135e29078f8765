package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// In a handover a replica has two placements. Both hold their resources and bind every other replica,
// so either can be dropped and leave the rest legal. They do not count against each other.

// pair returns the placements of a workload's handover. Within a revision, either may be missing.
func (s *Scheduler) pair(workload string) (leaving, starting *state.Placement) {
	progress := s.st.Progress(workload)
	if progress.Leaving+progress.Starting == 0 {
		return nil, nil
	}
	return s.st.Placement(progress.Leaving), s.st.Placement(progress.Starting)
}

// steady returns a placement as it is outside a handover.
func steady(p *state.Placement) state.Placement {
	plain := *p
	plain.Handover = nil
	return plain
}

// startHandover puts back a placement that has been lifted, beside a successor on another host.
func (s *Scheduler) startHandover(w *state.Workload, p *state.Placement, to slot, m *motive) {
	leaving, starting := *p, s.newPlacement(to, w, p.Replica)
	leaving.Handover = &state.Handover{Cause: m.cause}
	starting.Handover = &state.Handover{Starting: true, Cause: m.cause, Retries: m.retries}
	s.add(&leaving, 0, &m.note)
	s.add(starting, 0, &note{cause: m.cause, message: fmt.Sprintf("it takes over from placement %d on %s once it is ready", p.ID, p.Host)})
	s.wakeAt(w.Name, s.deadline(w, starting))
}

// deadline is when a starting placement must have been reported ready. A new leader allows a little
// more, since the report may have been waiting for one.
func (s *Scheduler) deadline(w *state.Workload, starting *state.Placement) int64 {
	const grace = 10 * time.Second
	return max(starting.Since+w.Spec.Handover.Milliseconds(), s.firstRevisionAt+min(w.Spec.Handover, grace).Milliseconds())
}

// Ready ends the handover that a placement is starting in.
func (s *Scheduler) Ready(starting *state.Placement) {
	leaving, _ := s.pair(starting.Workload)
	why := &note{cause: starting.Handover.Cause, message: "its successor was reported ready"}
	s.release(leaving, why)
	s.promote(starting, leaving, why)
}

// promote makes a starting placement the successor of one that has been removed.
func (s *Scheduler) promote(starting, left *state.Placement, why *note) {
	active := steady(starting)
	active.Former = left.Lineage()
	s.remove(starting, nil)
	s.add(&active, left.ID, why)
	s.rev.disturbance.arrive(s.st.Workload(active.Workload)) // it can now serve as a neighbour
}

// keep makes a leaving placement active again.
func (s *Scheduler) keep(leaving *state.Placement, why *note) {
	s.amend(leaving, steady(leaving), why)
	s.rev.disturbance.arrive(s.st.Workload(leaving.Workload))
}

func (s *Scheduler) timeHandover(w *state.Workload) {
	if _, starting := s.pair(w.Name); starting != nil && s.deadline(w, starting) > s.rev.now {
		s.wakeAt(w.Name, s.deadline(w, starting))
	} else if starting != nil {
		s.failHandover(w.Name, w.Spec.Handover, fmt.Sprintf("it was not reported ready within %s", w.Spec.Handover))
	}
}

// failHandover drops the successor, and tries another host. A drain does that by itself.
func (s *Scheduler) failHandover(workload string, waited time.Duration, message string) {
	leaving, starting := s.pair(workload)
	s.backOff(workload, starting.Host, waited)
	s.release(starting, &note{cause: state.Failed, message: message})
	s.keep(leaving, &note{cause: state.Failed, message: "it stays, since its successor failed"})
	if h := starting.Handover; h.Retries > 0 {
		s.relocate(s.st.Placement(leaving.ID), &motive{note: note{cause: h.Cause, message: "its last successor failed"}, retries: h.Retries - 1})
	}
}

// reviewHandovers ends the handovers that this revision has broken, or made pointless.
func (s *Scheduler) reviewHandovers() {
	if s.rev.shaken == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.rev.shaken)) {
		leaving, starting := s.pair(name)
		why := s.rev.shaken[name]
		if cancelled := s.reasonToCancel(leaving, starting); cancelled != nil {
			s.release(starting, cancelled)
			starting, why = nil, cancelled
		}
		switch {
		case starting == nil && leaving != nil:
			s.keep(leaving, &note{cause: why.cause, message: "it stays, since its successor was removed"})
		case starting != nil && leaving == nil:
			homeless := s.rev.displaced[name]
			i := slices.IndexFunc(homeless, func(d displaced) bool { return d.placement.Replica == starting.Replica })
			homeless[i].why.evicted = false
			s.promote(starting, homeless[i].placement, homeless[i].why)
			s.rev.displaced[name] = slices.Delete(homeless, i, i+1)
		case starting != nil && leaving.Unreachable:
			why = s.hostLostNote(leaving.Host)
			s.release(leaving, why)
			s.promote(starting, leaving, why)
		}
	}
	s.rev.shaken = nil
}

// shake has reviewHandovers look at a placement's handover, if it is in one.
func (s *Scheduler) shake(p *state.Placement, why *note) {
	if p.Handover == nil {
		return
	}
	if s.rev.shaken == nil {
		s.rev.shaken = map[string]*note{}
	}
	s.rev.shaken[p.Workload] = why
}

func (s *Scheduler) reasonToCancel(leaving, starting *state.Placement) *note {
	if starting == nil {
		return nil
	}
	switch w, cause := s.st.Workload(starting.Workload), starting.Handover.Cause; {
	case starting.Unreachable:
		return s.hostLostNote(starting.Host)
	case w.Spec.PerHost:
		return &note{message: "the workload changed"}
	case leaving == nil:
		return nil
	case s.isDraining(starting.Host):
		return drainedNote(starting.Host)
	case cause == state.Drained && !s.isDraining(leaving.Host):
		return &note{message: "the drain of " + leaving.Host + " was cancelled"}
	case w.Spec.Handover == 0, w.Spec.MoveAfter == spec.Never && cause != state.Requested:
		return &note{message: "the workload changed"}
	}
	return nil
}

// releaseReplica releases a placement, and the other half of its handover if it is in one.
func (s *Scheduler) releaseReplica(p *state.Placement, why *note) {
	if p.Handover == nil {
		s.release(p, why)
		return
	}
	leaving, starting := s.pair(p.Workload)
	s.release(starting, why)
	s.release(leaving, why)
}
