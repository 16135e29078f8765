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
	spareHosts bitset

	rev *revision // nil between revisions

	// backlog has the workloads whose retry did not fit in the revision that woke them.
	backlog agenda
	// alarms has the next time at which each waiting workload needs a look: a moveAfter, a handover or a
	// back-off runs out. Each look sets the next, so a new leader gets them all back from WakeAll.
	alarms          Timetable
	firstRevisionAt int64
	// resumeDrains has, for a drain that ran out of budget, the last of the workload's placements that it tried.
	resumeDrains map[string]uint64

	tuning   tuning
	onChoice func(w *state.Workload, host, except string) // lets tests check each choice as it is made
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

// New returns a Scheduler for a state, at the cost of one pass over its hosts. It changes the state
// only between Begin and Commit.
func New(st *state.State) *Scheduler {
	return &Scheduler{st: st, fleet: newFleet(st), talliesByID: map[tallyID]*tally{}, backlog: newAgenda(), resumeDrains: map[string]uint64{}, tuning: defaultTuning}
}

// NewUnbounded returns a Scheduler whose revisions leave nothing for later, however long they take.
func NewUnbounded(st *state.State) *Scheduler {
	s := New(st)
	s.tuning.workBudget = math.MaxInt32
	return s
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

// HasBacklog reports whether TakeUpBacklog has anything to try.
func (s *Scheduler) HasBacklog(now int64) bool {
	_, due := s.alarms.Due(now)
	return due || s.backlog.Len() > 0
}

// TakeUpBacklog has Settle spend the revision's budget on the backlog. The revision must be committed.
func (s *Scheduler) TakeUpBacklog() {
	for name, due := s.alarms.Due(s.rev.now); due; name, due = s.alarms.Due(s.rev.now) {
		if s.alarms.Delete(name); s.st.Waits(name) {
			s.backlog.Set(s.st.Workload(name))
		}
	}
	s.rev.schedule.optional = s.backlog
}

func (s *Scheduler) wakeAt(workload string, at int64) {
	if earlier, set := s.alarms.times[workload]; !set || at < earlier {
		s.alarms.Set(workload, at)
	}
}
