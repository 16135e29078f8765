package state

import (
	"iter"
	"slices"
)

const (
	// maxHistory is how many moves each workload keeps.
	maxHistory = 50
	// maxLogBytes bounds the revisions kept for watchers. The newest is kept whatever its size.
	maxLogBytes = 32 << 20
)

// Record completes a revision whose events have taken effect, given the counters before it. A State
// that the scheduler edited is then the same as one that was given the revision in a batch.
func (s *State) Record(r *Revision, before Counters) {
	s.Revision, s.LastPlacement = r.Number, before.LastPlacement // ids that no event shows were never issued
	for i := range r.Events {
		e := &r.Events[i]
		if e.Placement != nil {
			s.LastPlacement = max(s.LastPlacement, e.Placement.ID)
		}
		if e.Type == WorkloadDeleted {
			s.history.Delete(e.Workload.Name)
		} else if e.isMove() {
			moves := s.History(e.Placement.Workload)
			moves = moves[max(0, len(moves)+1-maxHistory):]
			s.history.Set(e.Placement.Workload, append(slices.Clip(moves), &Move{r.Number, r.Time, r.Actor, *e}))
		}
	}
	s.keep(r)
}

func (s *State) keep(r *Revision) {
	s.log.Set(r.Number, r)
	s.logWeight += r.Size()
	for s.logWeight > maxLogBytes && s.log.Len() > 1 {
		_, oldest, _ := s.log.PopMin()
		s.logWeight -= oldest.Size()
	}
}

// History returns a workload's last moves, oldest first.
func (s *State) History(workload string) []*Move {
	moves, _ := s.history.Get(workload)
	return moves
}

// Horizon is the oldest revision after which every one is still kept.
func (s *State) Horizon() uint64 {
	if oldest, _, ok := s.log.Min(); ok {
		return oldest - 1
	}
	return s.Revision
}

// RevisionsAfter yields the kept revisions after one, in order.
func (s *State) RevisionsAfter(number uint64) iter.Seq[*Revision] { return values(s.log, number+1) }

// Kept returns a revision, or nil if it is no longer kept.
func (s *State) Kept(number uint64) *Revision {
	r, _ := s.log.Get(number)
	return r
}
