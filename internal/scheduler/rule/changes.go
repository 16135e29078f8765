package rule

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/state"
)

// Departure is a workload leaving a host, with the labels that both had at the time.
type Departure struct {
	Workload *state.Workload
	Host     *state.Host
}

// Recheck returns the ids of the placements that departures may have made illegal.
func Recheck(f *fleet.Fleet, departures []Departure) (ids []uint64) {
	for i := range rules {
		if recheck := rules[i].recheck; recheck != nil && len(departures) > 0 {
			ids = append(ids, recheck(f, departures)...)
		}
	}
	return ids
}

// Wake calls wake for each waiting workload that may fit now that placements of others have come or gone.
func Wake(st *state.State, arrived, departed []*state.Workload, wake func(*state.Workload)) {
	for i := range rules {
		if rules[i].wake != nil {
			rules[i].wake(st, arrived, departed, wake)
		}
	}
}

// HostChange is a host that was added, deleted, opened or closed, or whose labels, gates or taints changed.
type HostChange struct {
	// Existed is false for one that was added.
	Existed bool
}

// WakeForHosts is Wake for changes to hosts. It leaves out the workloads that may fit on those hosts themselves.
func WakeForHosts(st *state.State, changes []HostChange, wake func(*state.Workload)) {
	for i := range rules {
		if rules[i].wakeForHosts != nil {
			rules[i].wakeForHosts(st, changes, wake)
		}
	}
}

// FreedHosts is the hosts that have gained room, and a quick test of whether they suit a workload.
type FreedHosts struct {
	Hosts []fleet.Slot

	fleet    *fleet.Fleet
	few      int
	listed   fleet.Bitset
	mostFree fleet.MostFree
}

// NewFreedHosts returns an empty set. While it has at most few hosts, MayFit looks at each of them.
func NewFreedHosts(f *fleet.Fleet, few int) FreedHosts { return FreedHosts{fleet: f, few: few} }

// Add takes in a host that has gained room, whether or not it is in the set already.
func (h *FreedHosts) Add(at fleet.Slot) {
	h.mostFree = nil
	if !h.listed.Has(at) {
		h.listed.Set(at, true)
		h.Hosts = append(h.Hosts, at)
	}
}

// Refresh takes note that some of the room may have been used. For many hosts it does nothing, since
// overstating their room is cheaper than measuring it again.
func (h *FreedHosts) Refresh() {
	if !h.many() {
		h.mostFree = h.mostFree[:0]
	}
}

// MayFit reports whether a replica of a workload might fit one of the hosts. It errs towards yes.
func (h *FreedHosts) MayFit(w *state.Workload) bool {
	if w.Mixed() { // the tests read the declared template alone
		return true
	}
	for _, test := range quickTests {
		if !test(w, h) {
			return false
		}
	}
	return true
}

// quickTests has the rules' mayFit in reverse, since resources are the cheapest to test and rule out the most.
var quickTests = func() (tests []func(*state.Workload, *FreedHosts) bool) {
	for _, r := range slices.Backward(rules) {
		if r.mayFit != nil {
			tests = append(tests, r.mayFit)
		}
	}
	return tests
}()

func (h *FreedHosts) many() bool { return len(h.Hosts) > h.few }
