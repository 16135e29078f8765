package fleet

import (
	"math"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Claim is a replica's need for resources, and what it may do to meet that.
type Claim struct {
	Resources spec.Resources
	Priority  int
	WhenFull  spec.WhenFull
}

// ClaimOf returns the Claim of a workload's replicas.
func ClaimOf(w *state.Workload) Claim {
	return Claim{w.Spec.Resources, w.Spec.Priority, w.Spec.WhenFull}
}

// Covers reports whether the claim may count on the room of a workload's placements. A holder counts on pinned ones too,
// since it only waits for them to end.
func (c Claim) Covers(w *state.Workload) bool {
	return w.Spec.Priority < c.Priority && !w.Spec.PerHost && (c.WhenFull == spec.Hold || c.WhenFull == spec.Preempt && !w.Pinned())
}

// Estimate is what a claim would take of one host, going by resources alone. No choice of victims does better.
type Estimate struct {
	// Room is how many replicas would fit if all that the claim covers had gone. If it is zero, so is the rest.
	Room int32
	// Victims is the fewest placements that must go, none above the priority Highest. With none, Highest is the
	// lowest priority that the claim covers there, or math.MaxInt.
	Victims int32
	Highest int
	// Each of those Victims has at least Least of the claim's resource with the index Scarce.
	Least  int64
	Scarce int16
	// Budgeted says that the claim covers work there which has a maxUnavailable.
	Budgeted bool
	// Shortfall sums, in millionths, the part of each need that is not free.
	Shortfall int32
}

// maxRoom is the Room of a claim that needs no resources.
const maxRoom = 1 << 20

// Estimate works out a host's Estimate. It leaves the residents for which spares, if not nil, is true.
func (f *Fleet) Estimate(c Claim, at Slot, spares func(*Resident) bool) Estimate {
	e, covered := Estimate{Room: maxRoom, Highest: math.MaxInt}, make([]*Resident, 0, 64)
	if c.WhenFull != spec.Wait {
		all := f.Residents(at)
		for i := 0; i < len(all) && all[i].Priority < c.Priority; i++ {
			if r := &all[i]; c.Covers(r.Workload) && (spares == nil || !spares(r)) {
				covered, e.Budgeted = append(covered, r), e.Budgeted || r.Workload.Spec.MaxUnavailable != nil
			}
		}
	}
	if len(covered) > 0 {
		e.Highest = covered[0].Priority
	}
	stock := f.Stock(at)
	for _, need := range stock.Named(c.Resources) {
		if need.Millis == 0 {
			continue
		}
		free := f.Free(need.Name)[at]
		e.Shortfall += int32(share(max(0, need.Millis-free), need.Millis))
		for _, r := range covered {
			if free < need.Millis {
				e.Highest = max(e.Highest, r.Priority)
			}
			free += stock.Count(r.Resources, need.Name)
		}
		if e.Room = int32(min(int64(e.Room), free/need.Millis)); e.Room <= 0 {
			return Estimate{}
		}
	}
	for i, need := range c.Resources {
		if short := need.Millis - f.Free(need.Name)[at]; need.Millis > 0 && short > 0 {
			e.countVictims(stock, covered, i, need.Name, short)
		}
	}
	return e
}

func (e *Estimate) countVictims(stock spec.Resources, covered []*Resident, index int, resource string, short int64) {
	least, most := int64(math.MaxInt64), int64(1)
	for _, r := range covered {
		if has := stock.Count(r.Resources, resource); has > 0 && r.Priority <= e.Highest {
			least, most = min(least, r.Resources.Get(resource)), max(most, has)
		}
	}
	if n := int32(min(int64(len(covered)), (short-1)/most+1)); n > e.Victims {
		e.Victims, e.Least, e.Scarce = n, least, int16(index)
	}
}

// maxSurveys bounds the claims whose estimates are kept.
const maxSurveys = 16

// Survey keeps each host's Estimate for one claim, so that a pass costs little but for the hosts that have changed.
type Survey struct {
	fleet     *Fleet
	claim     Claim
	stamps    []uint64
	estimates []Estimate
}

// Survey returns the Survey of a claim. It is good until a host is added.
func (f *Fleet) Survey(c Claim) *Survey {
	if f.surveys == nil {
		f.loadResidents()
	}
	i := slices.IndexFunc(f.surveys, func(s *Survey) bool {
		return s.claim.Priority == c.Priority && s.claim.WhenFull == c.WhenFull && slices.Equal(s.claim.Resources, c.Resources)
	})
	switch {
	case i >= 0:
	case len(f.surveys) < maxSurveys:
		i, f.surveys = len(f.surveys), append(f.surveys, &Survey{fleet: f, claim: c})
	default:
		i, f.surveys[0].claim = 0, c
		clear(f.surveys[0].stamps)
	}
	s := f.surveys[i]
	f.surveys = append(slices.Delete(f.surveys, i, i+1), s)
	if missing := len(f.hosts) - len(s.stamps); missing > 0 {
		s.stamps, s.estimates = append(s.stamps, make([]uint64, missing)...), append(s.estimates, make([]Estimate, missing)...)
	}
	return s
}

// At returns a host's Estimate.
func (s *Survey) At(at Slot) *Estimate {
	if s.stamps[at] != s.fleet.stamps[at] {
		s.refresh(at)
	}
	return &s.estimates[at]
}

func (s *Survey) refresh(at Slot) {
	s.stamps[at], s.estimates[at] = s.fleet.stamps[at], s.fleet.Estimate(s.claim, at, nil)
	s.fleet.Poll()
}
