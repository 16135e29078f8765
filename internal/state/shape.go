package state

import (
	"encoding/binary"
	"iter"

	"github.com/berth/berth/internal/spec"
)

// shape groups the waiting workloads that have the same resources and hard host rules. Checking a freed
// host against one example tells whether it could suit any of them.
type shape struct {
	example *Workload
	count   int
}

func shapeKey(w *Workload) string {
	if w.Mixed() {
		return "*" // no other key is one byte long
	}
	key := make([]byte, 0, 128)
	field := func(text string, number int64) {
		key = binary.AppendVarint(append(binary.AppendVarint(key, int64(len(text))), text...), number)
	}
	for _, r := range w.Spec.Resources {
		field(r.Name, r.Millis)
	}
	for _, r := range w.Spec.Rules {
		switch {
		case r.Kind != spec.HostRule || !r.Hard():
		case r.IgnoreCase:
			field(r.Selector.String(), -1) // negative, so that it cannot be taken for a resource
		default:
			field(r.Selector.String(), -2)
		}
	}
	return string(key)
}

func (s *State) countShape(w *Workload, sign int) {
	key := shapeKey(w)
	old, _ := s.waitingShapes.Get(key)
	if count := old.count + sign; count > 0 {
		s.waitingShapes.Set(key, shape{w, count})
	} else {
		s.waitingShapes.Delete(key)
	}
}

// WaitingShapes yields, for each distinct combination of resources and hard host rules among the
// Waiting workloads, a workload that has it. That workload may no longer exist. One Mixed workload stands for all
// that are.
func (s *State) WaitingShapes() iter.Seq[*Workload] {
	s.Seal()
	return func(yield func(*Workload) bool) {
		scan(s.waitingShapes, func(_ string, each shape) bool { return yield(each.example) })
	}
}
