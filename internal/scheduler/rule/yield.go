package rule

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// InTheWay returns placements that must go before a new replica fits on a host. Others there may have to go too, for
// their resources. It returns false if the host would not fit whatever was preempted.
func (c *Checker) InTheWay(at fleet.Slot) (placements []*state.Placement, curable bool) {
	for _, f := range c.filters {
		if f.passes(at, New) {
			continue
		}
		y, ok := f.(yielding)
		if !ok {
			return nil, false
		}
		rivals, curable := y.inTheWay(at)
		if !curable {
			return nil, false
		}
		if rivals != nil {
			placements = slices.AppendSeq(placements, rivals)
		}
	}
	return placements, true
}

// MayYield is InTheWay's second result, and does not search for the placements.
func (c *Checker) MayYield(at fleet.Slot) bool {
	return !slices.ContainsFunc(c.filters, func(f filter) bool {
		_, yields := f.(yielding)
		return !yields && !f.passes(at, New)
	})
}

// BarredFromAfar reports whether placements on other hosts can be in a replica's way.
func (c *Checker) BarredFromAfar() bool {
	return slices.ContainsFunc(c.filters, func(f filter) bool {
		s, ok := f.(interface{ reachesBeyondHost() bool })
		return ok && s.reachesBeyondHost()
	})
}

// HasNeighbours reports whether a new replica on a host would meet its hard near rules.
func (c *Checker) HasNeighbours(at fleet.Slot) bool {
	return !slices.ContainsFunc(c.filters, func(f filter) bool {
		_, isNear := f.(*near)
		return isNear && !f.passes(at, New)
	})
}

// RoomFor counts, up to a limit, the replicas of a shape that the open hosts have resources for. Unless whenFull is
// spec.Wait, it counts the room of the work that they may preempt or wait for too. It errs towards more.
func RoomFor(f *fleet.Fleet, shape *state.Workload, whenFull spec.WhenFull, limit int) (room int) {
	c := &Checker{Fleet: f, Workload: shape}
	bindHostRules(c)
	bindResources(c)
	on := func(at fleet.Slot) int { return c.RoomOn(at, limit) }
	if whenFull != spec.Wait {
		survey := f.Survey(fleet.ClaimOf(shape))
		on = func(at fleet.Slot) int { return int(survey.At(at).Room) }
	}
	for at := range c.selected(nil).All() {
		if room += on(at); room >= limit {
			return limit
		}
	}
	return room
}

// SuitsShape reports whether RoomFor would count any on one host.
func SuitsShape(f *fleet.Fleet, shape *state.Workload, whenFull spec.WhenFull, at fleet.Slot) bool {
	claim := fleet.ClaimOf(shape)
	claim.WhenFull = whenFull
	return f.Open().Has(at) && f.Estimate(claim, at, nil).Room > 0 && meetsHostRules(shape, f.Host(at))
}
