package spec

import "slices"

// Compose files and agents call a GPU by the first name, and Kubernetes Nodes by the second. Renaming either would
// strand work, so a stock that lists only the second serves both, out of one amount. A stock is what a host has, or what
// a quota allows.
const (
	GPU       = "gpu"
	NvidiaGPU = "nvidia.com/gpu"
)

// OwnGPU stands, in Count and Offers, for what is listed as GPU and no more. No resource can have this name.
const OwnGPU = "gpu=own"

// IsGPU reports whether a resource has either name.
func IsGPU(name string) bool { return name == GPU || name == NvidiaGPU }

// PoolsGPUs reports whether a stock serves a need for GPU out of its NvidiaGPU.
func (rs Resources) PoolsGPUs() bool {
	if _, listed := rs.find(NvidiaGPU); !listed {
		return false
	}
	_, listed := rs.find(GPU)
	return !listed
}

// Serves returns the name under which a stock lists what serves a need.
func (rs Resources) Serves(need string) string {
	if need == GPU && rs.PoolsGPUs() {
		return NvidiaGPU
	}
	return need
}

// Count returns how much some amounts take of what, in a stock, serves a need.
func (rs Resources) Count(amounts Resources, need string) int64 {
	switch {
	case need == OwnGPU:
		return amounts.Get(GPU)
	case IsGPU(need) && rs.PoolsGPUs():
		return amounts.Get(GPU) + amounts.Get(NvidiaGPU)
	}
	return amounts.Get(need)
}

// Offers returns how much a stock has of what serves a need.
func (rs Resources) Offers(need string) int64 { return rs.Count(rs, need) }

// Named returns amounts under a stock's own names.
func (rs Resources) Named(amounts Resources) Resources {
	i, has := amounts.find(GPU)
	if !has || !rs.PoolsGPUs() {
		return amounts
	}
	return slices.Delete(slices.Clone(amounts), i, i+1).Plus(Resources{{Name: NvidiaGPU, Millis: amounts[i].Millis}}, 1)
}

// OnCards returns the need for which a placement with these needs was given cards of a resource.
func (rs Resources) OnCards(resource string) int64 {
	if need := rs.Get(resource); need > 0 || resource != NvidiaGPU {
		return need
	}
	return rs.Get(GPU)
}
