package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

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
	err := r.replay(func(s step) error {
		if s.before.braked() && !isByCaller(s.Revision) && slices.ContainsFunc(s.Events, func(e api.Event) bool { return becomes(e, api.HostLost) }) {
			return errors.New("a host was lost while the brake was on")
		}
		if err := s.checkRules(); err != nil || s.Revision.Revision != r.final.revision {
			return err
		}
		return s.after.compare(r.final)
	})
	if err != nil {
		return err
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

// timeTolerance allows for a revision's time being that of its whole batch.
const timeTolerance = 100 * time.Millisecond

// step is one revision, with the world on either side of it.
type step struct {
	api.Revision
	before, after *world
}

// replay rebuilds the world from the stream, and returns the first breach that a check finds in a revision.
func (r *record) replay(check func(step) error) error {
	w := &world{
		hosts: map[string]*api.Host{}, workloads: map[string]*api.Workload{}, placements: map[uint64]*api.Placement{},
		stopping: map[uint64]resident{}, versions: map[string]map[uint64]*api.Workload{}, teams: map[string]*api.Team{},
	}
	for _, revision := range r.stream() {
		next, err := w.next(revision)
		if err == nil {
			err = check(step{revision, w, next})
		}
		if err != nil {
			return fmt.Errorf("revision %d: %w", revision.Revision, err)
		}
		w = next
	}
	return nil
}

// world is the state as an outside program would rebuild it, from the wire types alone.
type world struct {
	hosts      map[string]*api.Host
	workloads  map[string]*api.Workload
	placements map[uint64]*api.Placement
	teams      map[string]*api.Team
	lastID     uint64
	// residents are the placements by id, and stopping those that have ended, as they last were.
	residents []resident
	stopping  map[uint64]resident
	// versions has those of each workload that ever had an update. Only the latest world may read it.
	versions map[string]map[uint64]*api.Workload
}

// next returns the world after a revision.
func (w *world) next(revision api.Revision) (*world, error) {
	next := &world{
		hosts: maps.Clone(w.hosts), workloads: maps.Clone(w.workloads), placements: maps.Clone(w.placements), lastID: w.lastID,
		stopping: maps.Clone(w.stopping), versions: w.versions, teams: maps.Clone(w.teams),
	}
	for _, e := range revision.Events {
		if err := next.applyEvent(e, w.lastID); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Type, err)
		}
		if ended := endedBy(e); ended != nil && !ended.StopBy.IsZero() {
			old, _ := w.find(ended.ID)
			next.stopping[ended.ID] = resident{ended, old.host, old.workload}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(next.placements)) {
		p := next.placements[id]
		r := resident{p, next.hosts[p.Host], next.workloadOf(p)}
		if r.host == nil || r.workload == nil {
			return nil, fmt.Errorf("placement %d has no host, no workload or no version", id)
		}
		next.residents = append(next.residents, r)
	}
	return next, nil
}

func (w *world) find(id uint64) (r resident, found bool) {
	i, found := slices.BinarySearchFunc(w.residents, id, func(r resident, id uint64) int { return cmp.Compare(r.ID, id) })
	if found {
		r = w.residents[i]
	}
	return r, found
}

// pending counts the replicas that a workload asks for and has not got. It is 0 for a per-host workload or a job.
func (w *world) pending(workload *api.Workload) int {
	if workload.Replicas == nil || workload.Job != nil {
		return 0
	}
	return *workload.Replicas - countReplicas(filter(w.residents, func(p resident) bool { return p.Workload == workload.Name }))
}

// endedBy returns the placement that an event ends, if any.
func endedBy(e api.Event) *api.Placement {
	if e.Type == api.EventRemoved {
		return e.Placement
	}
	return e.From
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
		w.declare(e.Workload)
	case api.EventWorkloadDeleted:
		delete(w.workloads, e.Workload.Name)
	case api.EventTeamChanged:
		w.teams[e.Team.Name] = e.Team
	case api.EventPlaced:
		return w.place(e.Placement, issued)
	case api.EventMoved:
		if w.placements[e.Placement.ID] != nil { // a handover ends
			return errors.Join(w.remove(e.From), w.change(e.Placement))
		}
		return errors.Join(w.remove(e.From), w.place(e.Placement, issued))
	case api.EventRemoved:
		return w.remove(e.Placement)
	case api.EventPlacementChanged:
		return w.change(e.Placement)
	case api.EventStopped:
		if _, is := w.stopping[e.Placement.ID]; !is {
			return fmt.Errorf("placement %d is not stopping", e.Placement.ID)
		}
		delete(w.stopping, e.Placement.ID)
	case api.EventTokenCreated, api.EventRunEnded:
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

// compare tells hosts and workloads by their revisions, and placements by what they run, where, and how that fares.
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
			objects[fmt.Sprintf("placement %d %s %s on %s at %d/%d with %v and %v", p.ID, p.State, p.Health, p.Host, p.Version, p.SpecRevision, p.AutoPorts, p.Devices)] = true
		}
		return objects
	}
	for _, p := range final.placements {
		if h := w.hosts[p.Host]; h != nil && h.Address != p.Address {
			return fmt.Errorf("placement %d is listed at %q, and its host is at %q", p.ID, p.Address, h.Address)
		}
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
