package rule

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// fewPorts is the most ports of a placement that are quicker to look up again than to remember.
const fewPorts = 4

// portSet is a workload's fixed ports. It finds what has each of them on a host in one look at the host's placements, and
// keeps the result for the filters of the other ports.
type portSet struct {
	fleet  *fleet.Fleet
	wanted []spec.Port
	sorted []sortedPort // by first number
	// clashes has, for the ports of each other workload that has many, the indexes of those wanted that they clash with.
	clashes map[*spec.Port][]int

	// holders and reserved are by index in wanted. They are of the host that had this stamp, less the placement self.
	holders     []uint64
	reserved    []bool
	stamp, self uint64
}

type sortedPort struct {
	spec.Port
	index int
	reach uint16 // the highest number of this port and those before it
}

func newPortSet(f *fleet.Fleet, wanted []spec.Port) *portSet {
	s := &portSet{fleet: f, wanted: wanted, holders: make([]uint64, len(wanted)), reserved: make([]bool, len(wanted))}
	for i, p := range wanted {
		s.sorted = append(s.sorted, sortedPort{p, i, p.Last})
	}
	slices.SortFunc(s.sorted, func(a, b sortedPort) int { return cmp.Compare(a.First, b.First) })
	for i := 1; i < len(s.sorted); i++ {
		s.sorted[i].reach = max(s.sorted[i].Last, s.sorted[i-1].reach)
	}
	return s
}

// on returns the oldest placement other than self that has some of one port on a host, or zero, and whether the host reserves it.
func (s *portSet) on(at fleet.Slot, index int, self uint64) (holder uint64, reserved bool) {
	if stamp := s.fleet.Stamp(at); stamp != s.stamp || self != s.self {
		s.stamp, s.self = stamp, self
		s.look(at)
	}
	return s.holders[index], s.reserved[index]
}

func (s *portSet) look(at fleet.Slot) {
	clear(s.holders)
	clear(s.reserved)
	host := s.fleet.Host(at)
	for i := range s.clashing(host.InForce.Reserved()) {
		s.reserved[i] = true
	}
	for _, holder := range s.fleet.Ports(at) {
		if holder.ID == s.self {
			continue
		}
		for i := range s.clashingWithHeld(holder.Ports) {
			s.holders[i] = cmp.Or(s.holders[i], holder.ID)
		}
	}
	for i := range s.clashing([]spec.Port{spec.AutoPortRange}) {
		if s.fleet.State().Usage(host.Name).AutoPorts == 0 {
			break
		}
		s.holders[i] = cmp.Or(s.holders[i], autoHolderOf(s.fleet, at, s.wanted[i], s.self))
	}
}

// clashing yields the indexes of the wanted ports that clash with some others, perhaps more than once.
func (s *portSet) clashing(others []spec.Port) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, other := range others {
			i := sort.Search(len(s.sorted), func(i int) bool { return s.sorted[i].reach >= other.First })
			for ; i < len(s.sorted) && s.sorted[i].First <= other.Last; i++ {
				if s.sorted[i].Clashes(other) && !yield(s.sorted[i].index) {
					return
				}
			}
		}
	}
}

// clashingWithHeld is clashing for a placement's ports, which all those of its version share.
func (s *portSet) clashingWithHeld(held []spec.Port) iter.Seq[int] {
	return func(yield func(int) bool) {
		if len(held) <= fewPorts {
			s.clashing(held)(yield)
			return
		}
		slices.Values(s.remembered(held))(yield)
	}
}

func (s *portSet) remembered(held []spec.Port) []int {
	indexes, known := s.clashes[&held[0]]
	if !known {
		if indexes = slices.Compact(slices.Sorted(s.clashing(held))); s.clashes == nil {
			s.clashes = map[*spec.Port][]int{}
		}
		s.clashes[&held[0]] = indexes
	}
	return indexes
}
