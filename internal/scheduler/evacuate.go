package scheduler

import (
	"fmt"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

func (s *Scheduler) mayEvacuate(w *state.Workload) bool {
	return !w.Spec.PerHost && w.Spec.MoveAfter != spec.Never && s.st.Progress(w.Name).Unreachable > 0
}

// evacuate moves the replicas on lost hosts that have somewhere to go. It tries them all at once,
// which costs one pass and lets replicas that must be together move. If only some fit, it tries that
// many, and then one by one, so that those that stay are counted against those that go.
func (s *Scheduler) evacuate(w *state.Workload) {
	if !s.mayEvacuate(w) {
		return
	}
	var due []*state.Placement
	for p := range s.st.PlacementsOf(w.Name) {
		if !p.Unreachable {
			continue
		}
		if at := s.st.Host(p.Host).Since + w.Spec.MoveAfter.Milliseconds(); w.Spec.MoveAfter > 0 && at > s.rev.now {
			s.wakeAt(w.Name, at)
		} else {
			due = append(due, p)
		}
	}
	fitted := s.moveAllOrNone(w, due)
	if fitted == 0 || fitted == len(due) || s.moveAllOrNone(w, due[:fitted]) == fitted {
		return // a move wakes the workload again, for those that are left
	}
	// Which replica goes matters only by the domains that it leaves.
	groups, stuck := newGrouper(s.checker(w).boundColumns()), map[int]bool{}
	for i, p := range due {
		if group := groups.of(s.fleet.slots[p.Host]); !stuck[group] {
			stuck[group] = s.moveAllOrNone(w, due[i:i+1]) == 0
		}
	}
}

// moveAllOrNone returns how many of the placements found a host. It moves them only if all did.
func (s *Scheduler) moveAllOrNone(w *state.Workload, placements []*state.Placement) (fitted int) {
	point := s.savepoint()
	for _, p := range placements {
		s.remove(p, s.hostLostNote(p.Host))
	}
	for at := range s.choose(w, len(placements)) {
		s.succeed(placements[fitted], at, w)
		fitted++
	}
	if fitted < len(placements) {
		s.rollbackTo(point)
		return fitted
	}
	for _, p := range placements {
		s.noteDeparture(w, s.st.Host(p.Host))
	}
	return fitted
}

func (s *Scheduler) hostLostNote(host string) *note {
	since := instant(s.st.Host(host).Since)
	return &note{cause: state.HostWasLost, message: fmt.Sprintf("%s stopped sending heartbeats, and was marked lost at %s", host, since)}
}
