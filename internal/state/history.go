package state

import "slices"

// maxHistory is how many moves each workload keeps.
const maxHistory = 50

// Move is an event in a workload's history.
type Move struct {
	Revision uint64 `cbor:"1,keyasint"`
	Time     int64  `cbor:"2,keyasint"`
	Actor    string `cbor:"3,keyasint"`
	Event    Event  `cbor:"4,keyasint"`
}

// isMove reports whether an event belongs in a history: a replica moved, or was removed without its owner
// asking. Scaling down, finishing and taking a new version in place are left out, or they would push out the
// events that need explaining.
func (e *Event) isMove() bool {
	if e.Type == Moved {
		return e.Cause != RolledOut || e.From.Host != e.Placement.Host
	}
	return e.Type == Removed && e.Cause != ScaledDown && e.Cause != Released && e.Cause != Expired && e.Cause != Done
}

// History returns a workload's last moves, oldest first.
func (s *State) History(workload string) []*Move {
	moves, _ := s.history.Get(workload)
	return moves
}

func (s *State) updateHistory(r *Revision, e *Event) {
	if e.Type == WorkloadDeleted {
		s.history.Delete(e.Workload.Name)
	} else if e.isMove() {
		moves := s.History(e.Placement.Workload)
		moves = moves[max(0, len(moves)+1-maxHistory):]
		s.history.Set(e.Placement.Workload, append(slices.Clip(moves), &Move{r.Number, r.Time, r.Actor, *e}))
	}
}
