package claim

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/place"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/rule"
)

// A trial on each host would be too slow. So one pass finds the hosts that could cost least, going by a bound that
// needs only sums, and they are tried in that order until none that is left can do better.
const (
	// shortlisted is how many hosts are compared by trial. More are tried only if none of them will do, up to maxTrials.
	shortlisted = 16
	maxTrials   = 2048
	// A trial costs as much as its victims, who may be a large group. So a search that has a host stops comparing after
	// maxComparingWork, and one that has none gives up after maxTrialWork.
	maxComparingWork = 5000
	maxTrialWork     = 200_000
	// maxPassesForVictims bounds the victims for which one search looks for other hosts. Any more count as stranded.
	maxPassesForVictims = 256

	lowestPriority = math.MinInt
)

// cost is what making room on a host takes. Its fields count in their order.
type cost struct {
	// unwelcome says that some victim's maxUnavailable is passed. For a holder, it says that it does not hold the host
	// yet: one that changed hosts whenever another came closer would lose what had been freed for it.
	unwelcome bool
	// priority is the highest among the victims. For a holder it is how far the host is from fitting.
	priority int
	stranded int // victims that fit on no other host
	victims  int
}

func (a *cost) compare(b *cost) int {
	switch {
	case a.unwelcome != b.unwelcome:
		return rank.TrueFirst(b.unwelcome, a.unwelcome)
	case a.priority != b.priority:
		return cmp.Compare(a.priority, b.priority)
	case a.stranded != b.stranded:
		return a.stranded - b.stranded
	}
	return a.victims - b.victims
}

// prospect is a host, and the least that it can cost.
type prospect struct {
	at    fleet.Slot
	bound cost
}

// cheapestHost returns the host where a replica costs least, and its victims. It changes nothing.
func (t *taker) cheapestHost(ask place.Ask) (at fleet.Slot, victims []unit, found bool) {
	t.noteVictims()
	t.passes = 0
	var tried fleet.Bitset
	var least cost
	began := t.tx.Budget.Work
	for n, trials := shortlisted, 0; !found; n *= 4 {
		prospects, complete := t.prospects(ask, tried, n)
		for i, p := range prospects {
			work := t.tx.Budget.Work - began
			if found && (least.compare(&p.bound) <= 0 || i >= shortlisted || work > maxComparingWork) {
				break
			}
			if trials++; trials > maxTrials || work > maxTrialWork {
				t.gaveUp = true
				return 0, nil, false
			}
			tried.Set(p.at, true)
			removed, price, fits := t.trial(ask, p.at)
			if t.holds() {
				price = p.bound
			}
			if fits && (!found || price.compare(&least) < 0) {
				at, victims, least, found = p.at, removed, price, true
			}
		}
		if complete {
			break
		}
	}
	return at, victims, found
}

// bound works out a prospect's bound from resources alone. It returns false if another holder has a better claim to the host.
func (t *taker) bound(p *prospect, claim fleet.Claim, e *fleet.Estimate, fromAfar bool) bool {
	f := t.tx.Fleet
	if t.holds() {
		hold := f.Host(p.at).Hold
		p.bound = cost{unwelcome: hold == nil || hold.Serial != t.serial, priority: int(e.Shortfall), victims: int(e.Victims)}
		return !hold.Outranks(claim.Priority, t.serial)
	}
	if p.bound = (cost{}); e.Budgeted {
		if welcome := f.Estimate(claim, p.at, t.isNeeded); welcome.Room > 0 && (welcome.Highest != math.MaxInt || fromAfar) {
			e = &welcome
		} else {
			p.bound.unwelcome = true
		}
	}
	p.bound.priority, p.bound.victims = e.Highest, max(1, int(e.Victims))
	switch {
	case e.Victims == 0 && fromAfar:
		p.bound.priority = lowestPriority
	case e.Victims > 0 && e.Least > t.mostFree(claim.Resources[e.Scarce].Name):
		p.bound.stranded = p.bound.victims
	}
	return true
}

// isNeeded reports whether a resident's maxUnavailable forbids it to stop.
func (t *taker) isNeeded(r *fleet.Resident) bool {
	if r.Workload.Spec.MaxUnavailable == nil {
		return false
	}
	st := t.tx.State()
	return !t.mayStop(st.Workload(r.Workload.Name), st.Placement(r.ID))
}

// raiseForRivals allows for the placements that must go for their ports, or for an apart rule. It returns false if the host
// would not fit whatever was preempted.
func (t *taker) raiseForRivals(p *prospect, c *rule.Checker) bool {
	rivals, curable := c.InTheWay(p.at)
	for _, rival := range rivals {
		w := t.workloadOf(rival)
		if !t.claim.Covers(w) {
			return false
		}
		if !t.holds() {
			p.bound.unwelcome = p.bound.unwelcome || !t.mayStop(w, rival)
			p.bound.priority = max(p.bound.priority, w.Spec.Priority)
		}
	}
	return curable
}

// noteVictims brings the pool, and what mostFree has found, up to date with the victims since the last search.
func (t *taker) noteVictims() {
	f := t.tx.Fleet
	for _, v := range slices.Concat(t.removed[min(t.measured, len(t.removed)):]...) {
		at := f.Slot(v.Host)
		t.pool.hosts.Set(at, true)
		if t.roomiest.Raise(f, at) {
			t.pool = pool{} // more victims may now fit elsewhere
		}
	}
	t.measured = len(t.removed)
}

// mostFree returns the most of a resource that any open host has free, or more.
func (t *taker) mostFree(resource string) int64 {
	return t.roomiest.Of(t.tx.Fleet, t.tx.Fleet.Open(), resource)
}
