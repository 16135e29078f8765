package fleet

import "github.com/berth/berth/internal/spec"

// MostFree remembers the most that any of some hosts has free, of each resource asked about so far. It overstates room
// that has been used since. The nil MostFree knows nothing yet.
type MostFree []spec.Resource

// Of returns the most of a resource. The hosts must be the same at each call.
func (m *MostFree) Of(f *Fleet, hosts Bitset, resource string) (most int64) {
	for _, known := range *m {
		if known.Name == resource {
			return known.Millis
		}
	}
	free := f.Free(resource)
	for at := range hosts.All() {
		most = max(most, free[at])
	}
	*m = append(*m, spec.Resource{Name: resource, Millis: most})
	return most
}

// Raise allows for a host that has gained room, and reports whether it now has the most of anything.
func (m *MostFree) Raise(f *Fleet, at Slot) (raised bool) {
	for i, known := range *m {
		if free := f.Free(known.Name)[at]; free > known.Millis {
			(*m)[i].Millis, raised = free, true
		}
	}
	return raised
}
