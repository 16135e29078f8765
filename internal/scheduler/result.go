package scheduler

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/state"
)

// Result nets the journal out into events. It returns nil if nothing changed. Stranded are the
// replicas that had a host, are still wanted, and now have none.
func (s *Scheduler) Result(actor string) (r *state.Revision, stranded []*state.Placement) {
	puts, deletes, relabelled := s.objectEvents()
	placements, evicted := s.placementEvents()
	// In this order, each event finds the records it depends on.
	events := slices.Concat(puts, placements, deletes)
	if len(events) == 0 {
		return nil, nil
	}
	for _, p := range evicted {
		w := s.st.Workload(p.Workload)
		if at, exists := s.fleet.slots[p.Host]; !w.Spec.PerHost || exists && s.checker(w).owedReplica(at) {
			stranded = append(stranded, p)
		}
	}
	return &state.Revision{Number: s.rev.number, Time: s.rev.now, Actor: actor, Events: events, Owners: append(s.owners(events), relabelled...)}, stranded
}

func (s *Scheduler) objectEvents() (puts, deletes []state.Event, relabelled []state.Owner) {
	type object struct {
		kind stepKind
		name string
	}
	seen := map[object]bool{}
	for _, st := range s.rev.journal {
		if st.placement != nil || seen[object{st.kind, st.name}] {
			continue
		}
		seen[object{st.kind, st.name}] = true
		if st.kind == hostReplaced {
			if h := s.st.Host(st.name); h != nil {
				puts = append(puts, state.Event{Type: state.HostChanged, Cause: st.note.cause, Message: st.note.message, Host: h, Totals: HostTotals(s.st, h)})
				if st.oldHost != nil && !slices.Equal(st.oldHost.Visible, h.Visible) {
					relabelled = append(relabelled, state.FormerHostLabels(st.oldHost))
				}
			} else {
				deletes = append(deletes, state.Event{Type: state.HostDeleted, Host: st.oldHost})
			}
		} else if w := s.st.Workload(st.name); w != nil {
			progress := s.st.Progress(w.Name)
			totals := &state.Totals{Placed: progress.Placed, Unreachable: progress.Unreachable, Pending: s.Pending(w)}
			puts = append(puts, state.Event{Type: state.WorkloadChanged, Cause: st.note.cause, Message: st.note.message, Workload: w, Totals: totals})
			if st.oldWorkload != nil && !slices.Equal(st.oldWorkload.Visible, w.Visible) {
				relabelled = append(relabelled, state.FormerWorkloadLabels(st.oldWorkload))
			}
		} else {
			deletes = append(deletes, state.Event{Type: state.WorkloadDeleted, Cause: st.note.cause, Message: st.note.message, Workload: st.oldWorkload})
		}
	}
	return puts, deletes, relabelled
}

// HostTotals returns what is placed on a host.
func HostTotals(st *state.State, h *state.Host) *state.Totals {
	usage := st.Usage(h.Name)
	return &state.Totals{Placed: usage.Placements, Used: usage.Resources}
}

// fate is what a revision did to one placement id.
type fate struct {
	before, after *state.Placement
	predecessor   *fate
	added         *note
	removed       *note
	succeeded     bool
}

func (s *Scheduler) fates() []*fate {
	var fates []*fate
	byID := make(map[uint64]*fate, len(s.rev.journal))
	for _, st := range s.rev.journal {
		if st.placement == nil {
			continue
		}
		f := byID[st.placement.ID]
		if f == nil {
			f = new(fate)
			if st.kind == removed {
				f.before = st.placement
			}
			byID[st.placement.ID], fates = f, append(fates, f)
		}
		if st.replaces != 0 {
			f.predecessor = byID[st.replaces]
		}
		if st.kind == removed {
			f.after, f.removed = nil, st.note
		} else if f.after = st.placement; st.note != nil {
			f.added = st.note
		}
	}
	return fates
}

// placementEvents lists removals first, so that a watcher frees a port before it is taken again.
func (s *Scheduler) placementEvents() (events []state.Event, evicted []*state.Placement) {
	fates := s.fates()
	events = make([]state.Event, 0, len(fates))
	event := func(kind state.EventType, why *note, p, from *state.Placement) state.Event {
		return state.Event{Type: kind, Cause: why.cause, Message: why.message, Placement: p, From: from}
	}
	for _, f := range fates {
		switch {
		case f.after == nil:
		case f.before == nil || f.predecessor != nil:
			first := cmp.Or(f.predecessor, f)
			for first.before == nil && first.predecessor != nil {
				first = first.predecessor
			}
			if first.succeeded = true; first.before != nil {
				events = append(events, event(state.Moved, first.removed, f.after, first.before))
			} else {
				events = append(events, event(state.Placed, first.added, f.after, nil))
			}
		case !samePlacement(*f.before, *f.after):
			events = append(events, event(state.PlacementChanged, cmp.Or(f.added, f.removed), f.after, nil))
		}
	}
	var removals []state.Event
	for _, f := range fates {
		if f.before != nil && f.after == nil && !f.succeeded {
			if removals = append(removals, event(state.Removed, f.removed, f.before, nil)); f.removed.evicted {
				evicted = append(evicted, f.before)
			}
		}
	}
	return slices.Insert(events, 0, removals...), evicted
}

func samePlacement(a, b state.Placement) bool {
	if a.Handover != nil && b.Handover != nil && *a.Handover == *b.Handover {
		a.Handover = b.Handover
	}
	return a == b
}

func (s *Scheduler) owners(events []state.Event) (owners []state.Owner) {
	described := map[string]bool{}
	for i := range events {
		if w := events[i].Workload; w != nil {
			described[w.Name] = true
		}
	}
	for i := range events {
		if p := events[i].Placement; p != nil && !described[p.Workload] {
			w := s.st.Workload(p.Workload)
			described[w.Name], owners = true, append(owners, state.Owner{Name: w.Name, Visible: w.Visible, Ports: w.Spec.Ports})
		}
	}
	return owners
}
