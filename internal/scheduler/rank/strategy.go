package rank

import (
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// strategy decides among the hosts that the soft rules and spreadBy leave level.
type strategy struct {
	// spreadsOverHosts prefers the host with the fewest of the workload's own replicas.
	spreadsOverHosts bool
	// invert is XORed into a host's load, so that the lower result is the better with no branch in the hot loop.
	invert fleet.Load
}

var (
	spread = strategy{spreadsOverHosts: true} // the emptiest host
	pack   = strategy{invert: ^fleet.Load(0)} // the fullest host
)

func strategyOf(w *spec.Workload) strategy {
	if w.Pack || w.Tight { // which is pack among the hosts that waste equally: see tight.go
		return pack
	}
	return spread
}
