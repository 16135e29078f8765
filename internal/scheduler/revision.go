package scheduler

import (
	"cmp"

	"github.com/berth/berth/internal/state"
)

// revision is the working memory of one atomic change.
type revision struct {
	number uint64
	now    int64
	before state.Counters

	// journal has every change made, in order. Undone, it serves refusals and dry runs; netted out,
	// it gives the events.
	journal []step

	requested    map[string]bool // workloads that the caller put
	resized      []*state.Workload
	suspects     []uint64 // placements that an edit may have made illegal
	growth       float64  // the most that edits can have added to any host's use of a resource
	doubted      []uint64 // placements that may lack a neighbour
	vacancies    []vacancy
	displaced    map[string][]displaced // by workload
	shaken       map[string]*note       // workloads whose handover may have to end, and why
	resumeDrains map[string]uint64      // takes effect on Commit; zero forgets
	immovable    map[uint64]bool        // placements whose party has failed to move, as would any that has them
	// heldBack has an immovable placement for each workload whose replicas must stay together.
	heldBack    map[string]*state.Placement
	disturbance disturbance
	schedule    schedule
	work        int
	spent       int // the part of the work that counts against the budget
}

// note is the reason for a change.
type note struct {
	cause   state.Cause
	message string
	evicted bool // the replica is still wanted, so it is stranded unless it finds a host
}

// Begin starts a revision at a time.
func (s *Scheduler) Begin(now int64) {
	if s.fleet.worn() {
		s.fleet, s.tallies = newFleet(s.st), nil
		s.trimCaches()
	}
	s.rev, s.firstRevisionAt = newRevision(s.st, now), cmp.Or(s.firstRevisionAt, now)
}

func newRevision(st *state.State, now int64) *revision {
	return &revision{
		number: st.Revision + 1, now: now, before: st.Counters,
		requested: map[string]bool{}, displaced: map[string][]displaced{},
		schedule: schedule{required: newAgenda(), optional: newAgenda()},
	}
}

// Commit keeps the revision, given its Result.
func (s *Scheduler) Commit(result *state.Revision) {
	if result != nil {
		s.st.Record(result, s.rev.before)
		for i := range result.Events {
			if e := &result.Events[i]; e.Type == state.WorkloadDeleted {
				s.alarms.Delete(e.Workload.Name)
				s.resumeDrain(e.Workload.Name, 0)
			}
		}
	} else {
		s.st.Counters = s.rev.before
	}
	for name, after := range s.rev.resumeDrains {
		if s.resumeDrains[name] = after; after == 0 {
			delete(s.resumeDrains, name)
		}
	}
	if left := s.rev.schedule.optional; left != s.backlog && left.Len() > 0 {
		left.Scan(func(w *state.Workload) bool {
			s.backlog.Set(w)
			return true
		})
	}
	s.rev = nil
}

// Rollback leaves the state as Begin found it.
func (s *Scheduler) Rollback() {
	s.rollbackTo(savepoint{counters: s.rev.before})
	s.rev = nil
}
