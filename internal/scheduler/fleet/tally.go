package fleet

import (
	"iter"
	"slices"

	"github.com/berth/berth/internal/state"
)

const filterWords = 64

// Tally counts, in each domain, the placements of some set of workloads. It follows every change to a
// placement for as long as the fleet's Epoch lasts.
type Tally struct {
	id       tallyID
	fleet    *Fleet
	column   *Column
	occupied [filterWords]uint64 // a one-hash Bloom filter, which spares the map a lookup for most domains
	counts   map[Domain]int
	total    int
	// halves counts the placements of each handover in each domain, and lone counts the handovers that
	// have just one of their two there.
	halves map[half]int
	lone   map[Domain]int

	picks      func(*state.Workload) bool
	lastAsked  *state.Workload
	lastPicked bool
}

type half struct {
	workload string
	in       Domain
}

// Column returns the column whose domains the tally counts in.
func (t *Tally) Column() *Column { return t.column }

// DomainOf returns a host's domain.
func (t *Tally) DomainOf(at Slot) Domain { return t.column.DomainOf(at) }

// Total counts the placements in all domains.
func (t *Tally) Total() int { return t.total }

// In counts the placements in a domain.
func (t *Tally) In(d Domain) int {
	if t.occupied[d>>6&(filterWords-1)]&(1<<(d&63)) == 0 {
		return 0
	}
	return t.counts[d]
}

// Around counts the placements in a host's domain.
func (t *Tally) Around(at Slot) int { return t.In(t.column.DomainOf(at)) }

// Lasting counts the placements in a domain, less those that the end of a handover may take out of it.
func (t *Tally) Lasting(d Domain) int { return t.In(d) - t.lone[d] }

// Unevenness is the sum of the squares of the counts, which is least when the spread is even.
func (t *Tally) Unevenness() (squares int) {
	for _, n := range t.counts {
		squares += n * n
	}
	return squares
}

// Includes reports whether the tally counts a workload's placements.
func (t *Tally) Includes(w *state.Workload) bool {
	if w != t.lastAsked {
		t.lastAsked, t.lastPicked = w, t.picks(w)
	}
	return t.lastPicked
}

// Placements yields the placements that the tally counts in one domain, by host name.
func (t *Tally) Placements(d Domain) iter.Seq[*state.Placement] {
	return func(yield func(*state.Placement) bool) {
		f := t.fleet
		nameOrder := f.NameOrder()
		for _, at := range slices.SortedFunc(slices.Values(t.column.MembersOf(d)), func(a, b Slot) int { return int(nameOrder[a] - nameOrder[b]) }) {
			for p := range f.st.PlacementsOn(f.hosts[at].Name) {
				if t.Includes(f.st.Workload(p.Workload)) && !yield(p) {
					return
				}
			}
		}
	}
}

// Cell is a comparable name for some placements in one domain, so that a search can visit them once.
type Cell struct {
	tally tallyID
	in    Domain
}

// Cell names the placements that the tally counts in one domain.
func (t *Tally) Cell(d Domain) Cell { return Cell{t.id, d} }

// HostCell names all the placements on a host.
func HostCell(at Slot) Cell { return Cell{in: at} }

func (t *Tally) add(p *state.Placement, at Slot, n int) {
	d := t.column.DomainOf(at)
	t.counts[d] += n
	t.total += n
	t.occupied[d>>6&(filterWords-1)] |= 1 << (d & 63)
	if p.Handover == nil {
		return
	}
	if t.halves == nil {
		t.halves, t.lone = map[half]int{}, map[Domain]int{}
	}
	key := half{p.Workload, d}
	before := t.halves[key]
	t.halves[key] = before + n
	if before+n == 0 {
		delete(t.halves, key)
	}
	t.lone[d] += (before+n)%2 - before%2
}
