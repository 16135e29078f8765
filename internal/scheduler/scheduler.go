// Package scheduler chooses hosts and repairs placements. It has no clock, randomness or
// goroutines: the same state and the same edits give the same result.
//
// A revision is Begin, any edits, Settle, Result, and then Commit or Rollback. One rule checker
// (checker.go) serves placing, enforcing and explaining.
package scheduler

import (
	"math"

	"github.com/berth/berth/internal/state"
)

// Scheduler works on one State. It belongs to one goroutine, even when it only explains.
type Scheduler struct {
	st          *state.State
	fleet       *fleet
	tallies     []*tally // oldest first
	talliesByID map[tallyID]*tally
	current     *checker // the only one whose tallies are sure to be up to date

	spareHeaps []hostHeap

	rev *revision // nil between revisions

	// backlog has the workloads whose retry did not fit in the revision that woke them.
	backlog *agenda
	// nextDue is the earliest time at which a replica's moveAfter runs out.
	nextDue int64

	tuning   tuning
	onChoice func(w *state.Workload, host string) // lets tests check each choice as it is made
}

// tuning trades time against memory and delay. Tests shrink it, to reach every path on a small fleet.
type tuning struct {
	// workBudget bounds what one revision spends on workloads that its caller did not touch.
	workBudget int
	// A glance at whether freed hosts suit the waiting workloads takes in this many of each.
	maxHostsSeen, maxShapesSeen int
	// A tally of fewer placements is cheaper to count again than to keep up to date. A larger one is
	// kept, so that no decision costs a pass over many placements.
	keptTallySize int
	maxColumns    int
}

var defaultTuning = tuning{workBudget: 2000, maxHostsSeen: 8, maxShapesSeen: 256, keptTallySize: 256, maxColumns: 64}

const never = math.MaxInt64

// New returns a Scheduler for a state, at the cost of one pass over its hosts. It changes the state
// only between Begin and Commit.
func New(st *state.State) *Scheduler {
	return &Scheduler{st: st, fleet: newFleet(st), talliesByID: map[tallyID]*tally{}, backlog: newAgenda(), nextDue: never, tuning: defaultTuning}
}

// State returns the state that the Scheduler works on.
func (s *Scheduler) State() *state.State { return s.st }

// Rebase continues on another State that has the same hosts, workloads and placements.
func (s *Scheduler) Rebase(st *state.State) { s.st, s.fleet.st, s.current = st, st, nil }

// WakeAll puts every waiting workload on the backlog. A new leader calls it, since it cannot know
// what its predecessor had left to try.
func (s *Scheduler) WakeAll() {
	for w := range s.st.Waiting() {
		s.backlog.Set(w)
	}
}

// HasBacklog reports whether SettleBacklog has anything to try.
func (s *Scheduler) HasBacklog(now int64) bool { return s.backlog.Len() > 0 || s.nextDue <= now }
