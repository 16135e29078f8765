package scheduler

import (
	"cmp"
	"slices"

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

// step is one change: a placement added or removed, or a host or workload replaced.
type step struct {
	kind        stepKind
	placement   *state.Placement
	replaces    uint64 // the placement that an added one succeeds
	name        string
	oldHost     *state.Host
	oldWorkload *state.Workload
	note        *note
}

type stepKind uint8

const (
	added stepKind = iota
	removed
	hostReplaced
	workloadReplaced
)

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

type savepoint struct {
	steps    int
	counters state.Counters
}

func (s *Scheduler) savepoint() savepoint { return savepoint{len(s.rev.journal), s.st.Counters} }

func (s *Scheduler) rollbackTo(point savepoint) {
	for _, st := range slices.Backward(s.rev.journal[point.steps:]) {
		switch st.kind {
		case added:
			s.storePlacement(st.placement, -1)
		case removed:
			s.storePlacement(st.placement, 1)
		case hostReplaced:
			s.storeHost(st.name, st.oldHost)
		case workloadReplaced:
			s.storeWorkload(st.name, st.oldWorkload)
		}
	}
	s.rev.journal, s.st.Counters = s.rev.journal[:point.steps], point.counters
}

func (s *Scheduler) add(p *state.Placement, replaces uint64, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: added, placement: p, replaces: replaces, note: why})
	s.storePlacement(p, 1)
}

func (s *Scheduler) remove(p *state.Placement, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: removed, placement: p, note: why})
	s.storePlacement(p, -1)
}

// amend replaces a placement with one of the same id.
func (s *Scheduler) amend(p *state.Placement, amended state.Placement, why *note) {
	if p.Handover != amended.Handover { // which the tallies and the checker must learn of
		s.remove(p, nil)
		s.add(&amended, 0, why)
		return
	}
	s.rev.journal = append(s.rev.journal, step{kind: removed, placement: p}, step{kind: added, placement: &amended, note: why})
	s.st.ReplacePlacement(p, &amended)
}

// replaceHost stores a host, or deletes it if h is nil.
func (s *Scheduler) replaceHost(name string, h *state.Host, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: hostReplaced, name: name, oldHost: s.st.Host(name), note: why})
	s.storeHost(name, h)
}

// replaceWorkload stores a workload, or deletes it if w is nil.
func (s *Scheduler) replaceWorkload(name string, w *state.Workload, why *note) {
	s.rev.journal = append(s.rev.journal, step{kind: workloadReplaced, name: name, oldWorkload: s.st.Workload(name), note: why})
	s.storeWorkload(name, w)
}

// The store functions change the state, the columns and the tallies together.

func (s *Scheduler) storePlacement(p *state.Placement, sign int) {
	if sign > 0 {
		s.st.AddPlacement(p)
	} else {
		s.st.RemovePlacement(p)
	}
	if p.Handover != nil {
		s.current = nil // a checker knows where its workload's handover is
	}
	at := s.fleet.slots[p.Host]
	s.fleet.weigh(at)
	s.count(s.st.Workload(p.Workload), p, at, sign)
}

func (s *Scheduler) storeHost(name string, h *state.Host) {
	s.trimCaches()
	if h == nil {
		s.st.DeleteHost(name)
		s.fleet.remove(name)
		return
	}
	recount := func(sign int) {
		for p := range s.st.PlacementsOn(name) {
			s.count(s.st.Workload(p.Workload), p, s.fleet.slots[name], sign)
		}
	}
	if old := s.st.Host(name); old != nil && !slices.Equal(old.Visible, h.Visible) {
		recount(-1)
		defer recount(1)
	}
	s.st.PutHost(h)
	s.fleet.put(h)
}

func (s *Scheduler) storeWorkload(name string, w *state.Workload) {
	s.trimCaches()
	if w == nil {
		s.st.DeleteWorkload(name)
		return
	}
	old := s.st.Workload(name)
	s.st.PutWorkload(w)
	if old == nil || old.SpecRevision == w.SpecRevision {
		return
	}
	for p := range s.st.PlacementsOf(name) {
		s.count(old, p, s.fleet.slots[p.Host], -1)
	}
	for p := range s.st.PlacementsOf(name) {
		at := s.fleet.slots[p.Host]
		s.count(w, p, at, 1)
		s.fleet.weigh(at)
	}
}
