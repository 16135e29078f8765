package scheduler

import (
	"math/bits"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// slot is a host's index in the fleet's columns.
type slot = int32

// fleet lays the hosts out in dense columns, so that a pass over all of them stays in the CPU's
// cache. It is derived from the state, and columns for labels and resources are built on first use.
type fleet struct {
	st     *state.State
	slots  map[string]slot
	hosts  []*state.Host // nil in a vacant slot
	vacant []slot

	present bitset
	open    bitset // takes new placements
	guarded bitset // has a gate or a taint

	load  []load
	ports [][]state.PortHolder
	ranks []int32 // by name; nil when out of date
	free  map[string][]int64

	labelColumns
}

// load orders hosts by the share in use of their fullest resource, then by their placements.
type load uint64

const wholeShare = 1_000_000

func (l load) share() int      { return int(l >> 32) }
func (l load) placements() int { return int(uint32(l)) }

func newFleet(st *state.State) *fleet {
	f := &fleet{st: st, slots: make(map[string]slot, st.HostCount()), free: map[string][]int64{}, labelColumns: newLabelColumns()}
	for h := range st.Hosts() {
		f.put(h)
	}
	f.relabelled = 0
	return f
}

func (f *fleet) put(h *state.Host) {
	at, known := f.slots[h.Name]
	if !known {
		at = f.takeSlot()
		f.slots[h.Name], f.ranks = at, nil
	}
	old := f.hosts[at]
	f.hosts[at] = h
	if old == nil || !slices.Equal(old.Visible, h.Visible) {
		f.relabel(at, h.Visible)
	}
	f.present.set(at, true)
	f.open.set(at, h.Open())
	f.guarded.set(at, len(h.InForce.RequireAny)+len(h.InForce.Taints) > 0)
	f.weigh(at)
}

func (f *fleet) takeSlot() slot {
	if n := len(f.vacant); n > 0 {
		at := f.vacant[n-1]
		f.vacant = f.vacant[:n-1]
		return at
	}
	f.hosts, f.load, f.ports = append(f.hosts, nil), append(f.load, 0), append(f.ports, nil)
	for name, free := range f.free {
		f.free[name] = append(free, 0)
	}
	for _, c := range f.columns {
		c.domains = append(c.domains, noDomain)
	}
	return slot(len(f.hosts) - 1)
}

func (f *fleet) remove(name string) {
	at := f.slots[name]
	delete(f.slots, name)
	f.hosts[at], f.vacant = nil, append(f.vacant, at)
	f.relabel(at, nil)
	f.present.set(at, false)
	f.open.set(at, false)
}

// weigh brings a host's columns up to date with what its placements reserve.
func (f *fleet) weigh(at slot) {
	capacity, usage := f.hosts[at].InForce.Resources, f.st.Usage(f.hosts[at].Name)
	var fullest uint64
	for _, used := range usage.Resources {
		fullest = max(fullest, share(used.Millis, capacity.Get(used.Name)))
	}
	f.load[at], f.ports[at] = load(fullest<<32|uint64(usage.Placements)), usage.Ports
	for name, free := range f.free {
		free[at] = capacity.Get(name) - usage.Resources.Get(name)
	}
}

// share is in millionths. A host is over capacity only between an edit and its repair.
func share(used, capacity int64) uint64 {
	if used < 0 || used >= capacity {
		return wholeShare
	}
	high, low := bits.Mul64(uint64(used), wholeShare)
	quotient, _ := bits.Div64(high, low, uint64(capacity))
	return quotient
}

// freeColumn returns how much of a resource each host has left.
func (f *fleet) freeColumn(name string) []int64 {
	free, built := f.free[name]
	if !built {
		free = make([]int64, len(f.hosts))
		for at := range f.present.all() {
			h := f.hosts[at]
			free[at] = h.InForce.Resources.Get(name) - f.st.Usage(h.Name).Resources.Get(name)
		}
		f.free[name] = free
	}
	return free
}

// rankColumn returns each host's position by name.
func (f *fleet) rankColumn() []int32 {
	if f.ranks == nil {
		f.ranks = make([]int32, len(f.hosts))
		var rank int32
		for h := range f.st.Hosts() {
			f.ranks[f.slots[h.Name]] = rank
			rank++
		}
	}
	return f.ranks
}

// matching returns the hosts that a host rule picks. The caller must not change them.
func (f *fleet) matching(rule spec.Rule) bitset {
	asked := selection{rule.Selector.String(), rule.IgnoreCase}
	if picked, known := f.selections[asked]; known {
		return picked
	}
	if f.selections == nil || len(f.selections) == maxSelections {
		f.selections = map[selection]bitset{}
	}
	picked := make(bitset, len(f.present))
	f.selections[asked] = picked
	for _, branch := range rule.Selector.Branches() {
		meeting := f.present.clone()
		for i := range branch {
			if carriers := f.carriers(&branch[i], rule.IgnoreCase); branch[i].Negated {
				meeting.subtract(carriers)
			} else {
				meeting.intersect(carriers)
			}
		}
		picked.add(meeting)
	}
	return picked
}
