package scheduler

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// PutHost stores a host, unless that would change nothing. Settle repairs what it makes illegal.
func (s *Scheduler) PutHost(h state.Host, cause state.Cause, message string) {
	h.Derive()
	old := s.st.Host(h.Name)
	if old != nil {
		if h.Revision, h.Since = old.Revision, old.Since; sameRecord(*old, h) {
			return
		}
	}
	if h.Revision = s.rev.number; old == nil || old.Agent != h.Agent {
		h.Since, h.Forsaken = s.rev.now, false
	}
	s.replaceHost(h.Name, &h, &note{cause: cause, message: message})
	s.rev.disturbance.free(h.Name)
	if old == nil {
		return
	}
	if lost := h.Liveness() == state.Lost; lost != (old.Liveness() == state.Lost) {
		s.markUnreachable(h.Name, lost, message)
	}
	if old.Availability != h.Availability {
		for p := range s.st.PlacementsOn(h.Name) {
			if s.shake(p, &note{}); h.Availability == state.Draining {
				s.wake(s.st.Workload(p.Workload))
			}
		}
	}
	if old.InForce.SameAs(&h.InForce) && slices.Equal(old.Visible, h.Visible) {
		return
	}
	for p := range s.st.PlacementsOn(h.Name) {
		s.rev.suspects = append(s.rev.suspects, p.ID)
		if !slices.Equal(old.Visible, h.Visible) { // the placement may have changed domain
			w := s.st.Workload(p.Workload)
			s.noteDeparture(w, old)
			s.rev.disturbance.arrive(w)
		}
	}
}

func sameRecord(a, b state.Host) bool {
	a.InForce, a.Visible, b.InForce, b.Visible = spec.Side{}, nil, spec.Side{}, nil
	return reflect.DeepEqual(a, b)
}

func (s *Scheduler) markUnreachable(host string, unreachable bool, message string) {
	why := &note{cause: state.HostReturned, message: message}
	if unreachable {
		why.cause = state.HostWasLost
	}
	for _, p := range slices.Collect(s.st.PlacementsOn(host)) {
		marked := *p
		marked.Unreachable = unreachable
		s.amend(p, marked, why)
		s.shake(p, why)
		if unreachable {
			s.wake(s.st.Workload(p.Workload))
		}
	}
}

// ClearHost takes every placement off a host that is being deleted.
func (s *Scheduler) ClearHost(name string) {
	for _, p := range slices.Collect(s.st.PlacementsOn(name)) {
		s.displace(p, note{cause: state.HostWasDeleted, message: name + " was deleted"}, false)
	}
}

// DeleteHost clears a host and forgets it.
func (s *Scheduler) DeleteHost(name string) {
	s.ClearHost(name)
	s.replaceHost(name, nil, &note{})
}

// Reissue ends every placement on a host that another machine has taken over. A replica gets a new
// id there if it is pinned or the host would take it as a newcomer, and is otherwise placed anew.
func (s *Scheduler) Reissue(host string) {
	s.repair()
	for _, homeless := range s.rev.displaced {
		for i := range homeless {
			homeless[i].mayReturn = false
		}
	}
	why := note{cause: state.HostWasLost, message: host + " was lost, and another instance took its name"}
	at := s.fleet.slots[host]
	for _, p := range slices.Collect(s.st.PlacementsOn(host)) {
		w := s.st.Workload(p.Workload)
		if p.Handover != nil || w.Spec.MoveAfter != spec.Never && (!s.checker(w).welcomes(at) || s.checker(w).backedOff.has(at)) {
			s.displace(p, why, false)
			continue
		}
		s.remove(p, &why)
		s.rev.doubted = append(s.rev.doubted, s.succeed(p, at, w).ID)
	}
}

// PutWorkload stores a workload, unless that would change nothing. It may be called once for a name
// in each revision. Settle places its replicas.
func (s *Scheduler) PutWorkload(name, stack string, wanted *spec.Workload) {
	w := &state.Workload{Name: name, Stack: stack, Spec: *wanted, Revision: s.rev.number, SpecRevision: s.rev.number}
	w.Derive()
	old := s.st.Workload(name)
	if old == nil {
		s.st.LastWorkload++
		w.Serial = s.st.LastWorkload
	} else {
		w.Serial, w.Gaps = old.Serial, old.Gaps
		if sameButForCount(old.Spec, w.Spec) {
			if w.SpecRevision, w.Backoffs = old.SpecRevision, old.Backoffs; old.Spec.Replicas == w.Spec.Replicas && old.Stack == stack {
				return
			}
		}
		s.unschedule(old)
	}
	s.replaceWorkload(name, w, &note{})
	s.rev.requested[name] = true
	s.wake(w)
	if old == nil {
		return
	}
	if old.Spec.Replicas != w.Spec.Replicas || old.Spec.PerHost != w.Spec.PerHost {
		s.rev.resized = append(s.rev.resized, old)
	}
	if w.SpecRevision != old.SpecRevision {
		s.respecify(old, w)
	}
}

func sameButForCount(a, b spec.Workload) bool {
	a.Replicas = b.Replicas
	return reflect.DeepEqual(a, b)
}

// respecify treats each placement as the old workload leaving and the new one arriving.
func (s *Scheduler) respecify(old, w *state.Workload) {
	why := &note{message: "the workload changed"}
	placements := slices.Collect(s.st.PlacementsOf(w.Name))
	for _, p := range placements {
		amended := *p
		amended.SpecRevision = w.SpecRevision
		s.amend(p, amended, why)
		s.shake(p, why)
		s.rev.suspects = append(s.rev.suspects, p.ID)
		s.noteDeparture(old, s.st.Host(p.Host))
		s.rev.disturbance.arrive(w)
	}
	for _, r := range w.Spec.Resources {
		s.rev.growth += float64(r.Millis) * float64(len(placements))
	}
}

// DeleteWorkload releases a workload's placements and forgets it.
func (s *Scheduler) DeleteWorkload(name string, cause state.Cause, message string) {
	why := note{cause: cause, message: message}
	for _, p := range slices.Collect(s.st.PlacementsOf(name)) {
		s.release(p, &why)
	}
	for _, d := range s.rev.displaced[name] {
		*d.why = why
	}
	delete(s.rev.displaced, name)
	if cause == state.Expired {
		s.replaceWorkload(name, nil, &why)
	} else {
		s.replaceWorkload(name, nil, &note{})
	}
}

// Release removes one replica. Its workload shrinks by one, and goes with its last.
func (s *Scheduler) Release(p *state.Placement) {
	w, message := *s.st.Workload(p.Workload), fmt.Sprintf("placement %d was released", p.ID)
	if w.Spec.Replicas == 1 {
		s.DeleteWorkload(w.Name, state.Released, message)
		return
	}
	s.releaseReplica(p, &note{cause: state.Released, message: message})
	w.Gaps = gapsAmong(slices.DeleteFunc(slices.Collect(w.Numbers()), func(number int) bool { return number == p.Replica }))
	w.Spec.Replicas, w.Revision = w.Spec.Replicas-1, s.rev.number
	s.replaceWorkload(w.Name, &w, &note{cause: state.Released, message: message})
}

// release removes a placement, and notes whom that may help or hurt.
func (s *Scheduler) release(p *state.Placement, why *note) {
	s.remove(p, why)
	s.noteDeparture(s.st.Workload(p.Workload), s.st.Host(p.Host))
}

func (s *Scheduler) noteDeparture(w *state.Workload, from *state.Host) {
	s.rev.vacancies = append(s.rev.vacancies, vacancy{w, from})
	s.rev.disturbance.depart(w)
	s.rev.disturbance.free(from.Name)
}
