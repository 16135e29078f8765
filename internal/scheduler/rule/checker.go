package rule

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Checkers hands out each workload's Checker. It keeps the last, since callers ask for one many times in a row.
type Checkers struct {
	fleet *fleet.Fleet
	last  *Checker
	epoch uint64
}

// NewCheckers returns the Checkers of a fleet.
func NewCheckers(f *fleet.Fleet) *Checkers { return &Checkers{fleet: f} }

// For returns a workload's Checker. It follows placements as they come and go, until another Checker is
// asked for, a host or workload is edited, or a handover begins or ends.
func (cs *Checkers) For(w *state.Workload) *Checker {
	if cs.last == nil || cs.last.Workload != w || cs.epoch != cs.fleet.Epoch() {
		cs.fleet.Poll()
		cs.fleet.Trim()
		cs.last, cs.epoch = bind(cs.fleet, w), cs.fleet.Epoch()
	}
	return cs.last
}

// Of returns the Checker of the rules that a placement must obey, and the slot of its host.
func (cs *Checkers) Of(p *state.Placement) (*Checker, fleet.Slot) {
	return cs.For(cs.fleet.State().Workload(p.Workload)), cs.fleet.Slot(p.Host)
}

// Checker is one workload's rules, bound to the fleet's columns and tallies.
type Checker struct {
	Fleet    *fleet.Fleet
	Workload *state.Workload
	// OnHost counts the workload's placements on each host.
	OnHost *fleet.Tally
	// Needs lets a pass over the hosts skip the full ones without calling a filter.
	Needs []Need

	// A rule's bind adds to Needs and to these.
	filters     []filter
	preferences []preference
	allowed     []fleet.Bitset // a host that fits is in each of them
	limits      []limit
	onePerHost  bool

	hostOnly    int          // how many of the first filters look at the host alone
	handingOver []fleet.Slot // the hosts of the workload's handover, if one is in flight
	failures    []Failure    // reused from one Check to the next
}

// limit is the most replicas that a domain may have.
type limit struct {
	most int
	own  *fleet.Tally
}

const usualFilters = 8

func bind(f *fleet.Fleet, w *state.Workload) *Checker {
	c := &Checker{Fleet: f, Workload: w, OnHost: f.Tallies.Own(w, spec.ByHost), filters: make([]filter, 0, usualFilters)}
	progress := f.State().Progress(w.Name)
	for _, id := range [...]uint64{progress.Leaving, progress.Starting} {
		if id != 0 {
			c.handingOver = append(c.handingOver, f.Slot(f.State().Placement(id).Host))
		}
	}
	for i := range rules {
		rules[i].bind(c)
		if rules[i].hostOnly {
			c.hostOnly = len(c.filters)
		}
	}
	return c
}

// Mode says whether the replica being checked is new to the host. A new one must also pass admission.
// One that is already there must not be counted against itself.
type Mode struct {
	isNew bool
	id    uint64 // the replica's placement, if that is on the host and so in the tallies
	// unpaired says that the replica was taken out of a handover, whose other half is its own copy.
	unpaired bool
}

// New is the Mode of a replica that is being placed.
var New = Mode{isNew: true}

// Placed is the Mode of a placement that is on its host.
func Placed(p *state.Placement) Mode { return Mode{id: p.ID} }

// Returning is the Mode of a placement that was removed in this revision, and may be put back.
func Returning(p *state.Placement) Mode { return Mode{unpaired: p.Handover != nil} }

// copies counts the workload's placements in a host's domain that do not count against a replica there.
func (c *Checker) copies(by *fleet.Column, at fleet.Slot, as Mode) (n int) {
	for _, half := range c.handingOver {
		if by.DomainOf(half) == by.DomainOf(at) {
			n++
		}
	}
	// The halves of a handover that are in the domain are one replica, so all but one are copies. If the replica
	// being checked was itself a half, the other is its copy too.
	if n > 0 && !as.unpaired {
		n--
	}
	if as.id != 0 { // the replica's own placement
		n++
	}
	return n
}

// Fits reports whether a host can take a new replica.
func (c *Checker) Fits(at fleet.Slot) bool { return c.Passes(at, New) }

// Passes reports whether a replica on a host meets every hard rule.
func (c *Checker) Passes(at fleet.Slot, as Mode) bool { return c.firstFailed(c.filters, at, as) < 0 }

// Admits reports whether a host would take a new replica if nothing placed were in the way.
func (c *Checker) Admits(at fleet.Slot) bool {
	return c.firstFailed(c.filters[:c.hostOnly], at, New) < 0
}

// OwedReplica reports whether a per-host workload has a pending replica for a host.
func (c *Checker) OwedReplica(at fleet.Slot) bool { return c.OnHost.Around(at) == 0 && c.Admits(at) }

// firstFailed returns the index of the first filter that a host does not pass, or -1.
func (c *Checker) firstFailed(filters []filter, at fleet.Slot, as Mode) int {
	c.Fleet.Poll()
	for i, f := range filters {
		if !f.passes(at, as) {
			return i
		}
	}
	return -1
}

// Check returns every hard rule that a replica on a host fails. The next call overwrites the result.
func (c *Checker) Check(at fleet.Slot, as Mode) []Failure {
	c.Fleet.Poll()
	c.failures = c.failures[:0]
	for _, f := range c.filters {
		if !f.passes(at, as) {
			c.failures = append(c.failures, Failure{f, c.Fleet, at, as})
		}
	}
	return c.failures
}

// Candidates returns a quick superset of the hosts that fit. It reuses the memory of spare, which may be nil.
func (c *Checker) Candidates(spare fleet.Bitset) fleet.Bitset {
	hosts := spare[:0]
	hosts = append(hosts, c.Fleet.Open()...)
	for _, allowed := range c.allowed {
		hosts.Intersect(allowed)
	}
	return hosts
}

// BindingColumns returns the label columns in whose domains the workload's replicas constrain each
// other. Hosts that share all of those domains are alike as far as its own replicas go.
func (c *Checker) BindingColumns() []*fleet.Column {
	columns := c.togetherColumns()
	for _, l := range c.limits {
		columns = append(columns, l.own.Column())
	}
	return slices.DeleteFunc(columns, func(byLabel *fleet.Column) bool { return byLabel == nil })
}

// Interdependent reports whether placing a replica on one host can rule out another host.
func (c *Checker) Interdependent() bool {
	return len(c.BindingColumns()) > 0 || len(c.togetherColumns()) > 0
}
