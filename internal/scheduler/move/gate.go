package move

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/state"
)

// part is the part that a replica has in a planned stop.
type part uint8

const (
	asked      part = iota // it is the one that is to move
	takenAlong             // a near rule links it to that one
	lastOnHost             // it is per-host, and a drain has left nothing else on its host
)

// stop removes a placement for a planned move, if the gate lets it. It is the only way in which a planned
// move takes a replica off its host, so a condition that is added to the gate holds for all of them.
func (m *Mover) stop(p *state.Placement, as part, why *txn.Reason) blocker {
	b := m.gate(p, as, why.Cause)
	if !b.blocks() {
		m.tx.Remove(p, why)
	}
	return b
}

// gate says why a replica may not be stopped. The replicas that have been stopped for the same move are
// out of the state by then.
func (m *Mover) gate(p *state.Placement, as part, cause state.Cause) blocker {
	w := m.workloadOf(p)
	switch as {
	case asked:
		switch {
		case w.Spec.PerHost:
			return blocker{code: api.BlockerPerHost}
		case w.Pinned() && cause != state.Requested:
			return blocker{code: api.BlockerPinned}
		case m.tx.State().Progress(w.Name).Starting != 0 && !p.Unreachable:
			return blocker{code: api.BlockerHandover}
		}
	case takenAlong:
		switch {
		case w.Spec.PerHost:
			return linkedTo(p, "is per-host")
		case w.Pinned():
			return linkedTo(p, "is pinned")
		case p.Handover != nil:
			return linkedTo(p, "is in a handover")
		case p.Unreachable:
			return linkedTo(p, "is unreachable")
		case m.tx.State().Progress(w.Name).Starting != 0:
			return linkedTo(p, "waits for another replica's handover")
		}
	case lastOnHost:
	}
	return blocker{}
}
