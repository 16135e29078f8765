package state

import (
	"cmp"
	"iter"

	"github.com/berth/berth/internal/spec"
)

// Workload is a declared workload.
type Workload struct {
	Name         string        `cbor:"1,keyasint"`
	Revision     uint64        `cbor:"2,keyasint"`
	SpecRevision uint64        `cbor:"3,keyasint"` // its last change other than to the replica count
	Serial       uint64        `cbor:"4,keyasint"` // lower is older
	Stack        string        `cbor:"5,keyasint,omitempty"`
	Spec         spec.Workload `cbor:"6,keyasint"`
	// Gaps are the replica numbers that scaling down left unused, in order.
	Gaps []int `cbor:"7,keyasint,omitempty"`

	// Visible is what selectors see: the labels, and the name. Derive fills it in.
	Visible spec.Labels `cbor:"-"`
}

// Derive works out Visible. Call it after the last edit and before the workload is stored.
func (w *Workload) Derive() { w.Visible = w.Spec.Labels.With(spec.WorkloadLabel, w.Name) }

// Numbers yields the number of each replica, in order.
func (w *Workload) Numbers() iter.Seq[int] {
	return func(yield func(int) bool) {
		gaps := w.Gaps
		for number, left := 0, w.Spec.Replicas; left > 0; number++ {
			if len(gaps) > 0 && gaps[0] == number {
				gaps = gaps[1:]
				continue
			}
			if left--; !yield(number) {
				return
			}
		}
	}
}

// Together reports whether a rule of the workload asks for its own replicas to share a domain.
func (w *Workload) Together(r spec.Rule) bool { return r.Kind == spec.NearRule && r.Matches(w.Visible) }

// PlacingOrder puts per-host workloads first, then higher priority, then the older.
func PlacingOrder(a, b *Workload) int {
	if a.Spec.PerHost != b.Spec.PerHost {
		if a.Spec.PerHost {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Serial, b.Serial))
}

// Placement is a replica on a host.
type Placement struct {
	ID           uint64 `cbor:"1,keyasint"`
	Workload     string `cbor:"2,keyasint"`
	Replica      int    `cbor:"3,keyasint,omitempty"`
	Host         string `cbor:"4,keyasint"`
	Since        int64  `cbor:"5,keyasint"`
	SpecRevision uint64 `cbor:"6,keyasint"`
	Unreachable  bool   `cbor:"7,keyasint,omitempty"`
}
