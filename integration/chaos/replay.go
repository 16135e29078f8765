package main

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/berth/berth/api"
)

// checkStream wants every watcher to have seen the same revisions, each once and in order, and
// replays them: each must keep the hard rules, and together they must add up to the final state.
func checkStream(r *record) error {
	for i, w := range r.watchers {
		if err := checkWatcher(w, r.stream()); err != nil {
			return fmt.Errorf("watcher %d: %w", i, err)
		}
	}
	w := newWorld()
	for _, revision := range r.stream() {
		if err := w.apply(revision); err != nil {
			return fmt.Errorf("revision %d: %w", revision.Revision, err)
		}
		if revision.Revision == r.final.revision {
			if err := w.compare(r.final); err != nil {
				return err
			}
		}
	}
	if len(r.stream()) < int(r.final.revision) {
		return fmt.Errorf("the stream ends before revision %d", r.final.revision)
	}
	return nil
}

func checkWatcher(w *watcher, stream []api.Revision) error {
	for i, revision := range w.revisions {
		if revision.Revision != uint64(i+1) {
			return fmt.Errorf("revision %d came after %d", revision.Revision, i)
		}
		if i < len(stream) && !reflect.DeepEqual(revision, stream[i]) {
			return fmt.Errorf("revision %d is not what another watcher saw", revision.Revision)
		}
	}
	return w.err
}

// world is the state as an outside program would rebuild it, from the wire types alone.
type world struct {
	hosts      map[string]*api.Host
	workloads  map[string]*api.Workload
	placements map[uint64]*api.Placement
	lastID     uint64
}

func newWorld() *world {
	return &world{hosts: map[string]*api.Host{}, workloads: map[string]*api.Workload{}, placements: map[uint64]*api.Placement{}}
}

func (w *world) apply(revision api.Revision) error {
	issued := w.lastID
	if w.braked() && !isByCaller(revision) && slices.ContainsFunc(revision.Events, func(e api.Event) bool { return becomes(e, api.HostLost) }) {
		return errors.New("a host was lost while the brake was on")
	}
	for _, e := range revision.Events {
		if err := w.applyEvent(e, issued); err != nil {
			return fmt.Errorf("%s: %w", e.Type, err)
		}
	}
	return w.checkRules(issued)
}

// braked reports whether at least three, and more than half, of the ready or suspect hosts with agents are suspect.
func (w *world) braked() bool {
	var ready, suspect int
	for _, h := range w.hosts {
		ready += count(h.Status.State == api.HostReady && !h.Agentless)
		suspect += count(h.Status.State == api.HostSuspect)
	}
	return suspect >= 3 && suspect > ready
}

// applyEvent takes the highest placement id that was issued before the event's revision.
func (w *world) applyEvent(e api.Event, issued uint64) error {
	switch e.Type {
	case api.EventHostChanged:
		w.hosts[e.Host.Name] = e.Host
	case api.EventHostDeleted:
		delete(w.hosts, e.Host.Name)
	case api.EventWorkloadChanged:
		w.workloads[e.Workload.Name] = e.Workload
	case api.EventWorkloadDeleted:
		delete(w.workloads, e.Workload.Name)
	case api.EventPlaced:
		return w.place(e.Placement, issued)
	case api.EventMoved:
		if successor := w.placements[e.Placement.ID]; successor != nil && successor.State == api.PlacementStarting {
			return errors.Join(w.remove(e.From), w.change(e.Placement))
		}
		return errors.Join(w.remove(e.From), w.place(e.Placement, issued))
	case api.EventRemoved:
		return w.remove(e.Placement)
	case api.EventPlacementChanged:
		return w.change(e.Placement)
	case api.EventTokenCreated:
	default:
		return errors.New("the harness does not know this event")
	}
	return nil
}

func (w *world) place(p *api.Placement, issued uint64) error {
	if p.ID <= issued || w.placements[p.ID] != nil {
		return fmt.Errorf("the id %d does not rise", p.ID)
	}
	w.placements[p.ID], w.lastID = p, max(w.lastID, p.ID)
	return nil
}

func (w *world) change(p *api.Placement) error {
	err := w.remove(p)
	w.placements[p.ID] = p
	return err
}

func (w *world) remove(p *api.Placement) error {
	if old := w.placements[p.ID]; old == nil || old.Host != p.Host {
		return fmt.Errorf("placement %d is not on %s", p.ID, p.Host)
	}
	delete(w.placements, p.ID)
	return nil
}

// compare tells hosts and workloads by their revisions, and placements by their hosts and states.
func (w *world) compare(final listing) error {
	describe := func(l listing) map[string]bool {
		objects := map[string]bool{}
		for _, h := range l.hosts {
			objects[fmt.Sprintf("host %s at revision %d", h.Name, h.Revision)] = true
		}
		for _, w := range l.workloads {
			objects[fmt.Sprintf("workload %s at revision %d", w.Name, w.Revision)] = true
		}
		for _, p := range l.placements {
			objects[fmt.Sprintf("placement %d %s on %s", p.ID, p.State, p.Host)] = true
		}
		return objects
	}
	listed, replayed := describe(final), describe(listing{hosts: values(w.hosts), workloads: values(w.workloads), placements: values(w.placements)})
	if !maps.Equal(listed, replayed) {
		return fmt.Errorf("the events up to revision %d add up to %v, but the lists have %v", final.revision, replayed, listed)
	}
	return nil
}

func values[K comparable, V any](m map[K]*V) (all []V) {
	for _, v := range m {
		all = append(all, *v)
	}
	return all
}
