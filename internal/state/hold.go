package state

import (
	"iter"
	"slices"

	"github.com/berth/berth/internal/spec"
)

// Hold keeps new work of lower priority off a host, until a pending workload is placed. It reserves nothing.
type Hold struct {
	Workload string `cbor:"1,keyasint"`
	Priority int    `cbor:"2,keyasint,omitempty"`
	// Needs is what the replicas that are meant for the host would reserve.
	Needs spec.Resources `cbor:"3,keyasint,omitempty"`
	// Serial is that of the workload, or of the oldest member of its group.
	Serial uint64 `cbor:"4,keyasint,omitempty"`
}

// Equal reports whether two holds, which may be nil, are the same.
func (h *Hold) Equal(other *Hold) bool {
	return h == other || h != nil && other != nil && h.Workload == other.Workload && h.Priority == other.Priority &&
		h.Serial == other.Serial && slices.Equal(h.Needs, other.Needs)
}

// Outranks reports whether a hold, which may be nil, has a better claim to its host than a holder with a priority and a serial.
func (h *Hold) Outranks(priority int, serial uint64) bool {
	return h != nil && (h.Priority > priority || h.Priority == priority && h.Serial < serial)
}

// heldHost is an entry of the index of holds.
type heldHost struct{ workload, host string }

func lessHeldHost(a, b heldHost) bool {
	return a.workload < b.workload || a.workload == b.workload && a.host < b.host
}

func (s *State) indexHold(h *Host, sign int) {
	if h != nil && h.Hold != nil {
		include(s.holds, heldHost{h.Hold.Workload, h.Name}, sign)
	}
}

// HeldBy yields the names of the hosts that a workload holds, in order. The State must not change meanwhile.
func (s *State) HeldBy(workload string) iter.Seq[string] {
	return func(yield func(string) bool) {
		ascend(s.holds, heldHost{workload: workload}, func(h heldHost) bool { return h.workload == workload && yield(h.host) })
	}
}

// Holds reports whether a workload holds any host.
func (s *State) Holds(workload string) bool {
	if s.holds.Len() > 0 {
		for range s.HeldBy(workload) {
			return true
		}
	}
	return false
}

// HoldCount returns the number of hosts that are held.
func (s *State) HoldCount() int { return s.holds.Len() }
