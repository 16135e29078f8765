package view

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

var eventTypes = [...]api.EventType{
	state.Placed: api.EventPlaced, state.Moved: api.EventMoved, state.Removed: api.EventRemoved,
	state.PlacementChanged: api.EventPlacementChanged,
	state.HostChanged:      api.EventHostChanged, state.HostDeleted: api.EventHostDeleted,
	state.WorkloadChanged: api.EventWorkloadChanged, state.WorkloadDeleted: api.EventWorkloadDeleted,
	state.TokenCreated: api.EventTokenCreated, state.TokenRevoked: api.EventTokenRevoked,
}

// Causes has the name of each state.Cause.
var Causes = [...]api.Cause{
	state.Requested: api.CauseRequested, state.RoomAppeared: api.CauseRoomAppeared, state.ScaledDown: api.CauseScaledDown,
	state.Released: api.CauseReleased, state.RuleBroken: api.CauseRuleBroken, state.HostWentSilent: api.CauseHostSilent,
	state.HostWasLost: api.CauseHostLost, state.HostReturned: api.CauseHostReturned, state.HostWasDeleted: api.CauseHostDeleted,
	state.Expired: api.CauseExpired, state.Drained: api.CauseDrained, state.Rebalanced: api.CauseRebalanced, state.Failed: api.CauseFailed,
}

// Filter picks placements or events. The zero Filter picks all.
type Filter struct {
	Host     string
	Workload string
	// Selector is matched against a host's labels for a host, and otherwise against the workload's.
	Selector *spec.Selector
}

func (f Filter) picksEvent(e *state.Event, labels spec.Labels) bool {
	var host, from, workload string
	switch {
	case e.Host != nil:
		host, labels = e.Host.Name, e.Host.Visible
	case e.Workload != nil:
		workload, labels = e.Workload.Name, e.Workload.Visible
	case e.Token != nil:
		return f == Filter{}
	default:
		host, workload = e.Placement.Host, e.Placement.Workload
	}
	if e.From != nil {
		from = e.From.Host
	}
	return (f.Host == "" || f.Host == host || f.Host == from) && (f.Workload == "" || f.Workload == workload) &&
		f.Selector.Matches(labels, false)
}

type owner struct {
	labels spec.Labels
	ports  []api.Port
}

// Revision renders the events of a revision that a filter picks.
func Revision(r *state.Revision, filter Filter) api.Revision {
	owners := make(map[string]owner, len(r.Owners)+1)
	for _, o := range r.Owners {
		owners[o.Name] = owner{o.Visible, spec.PortsAPI(o.Ports)}
	}
	for i := range r.Events {
		if w := r.Events[i].Workload; w != nil {
			owners[w.Name] = owner{w.Visible, spec.PortsAPI(w.Spec.Ports)}
		}
	}
	out := api.Revision{Revision: r.Number, Time: instant(r.Time), Actor: r.Actor}
	for i := range r.Events {
		e := &r.Events[i]
		var o owner
		if e.Placement != nil {
			o = owners[e.Placement.Workload]
		}
		if filter.picksEvent(e, o.labels) {
			out.Events = append(out.Events, event(e, o.ports))
		}
	}
	return out
}

// PlacedBy renders the placements of a workload that a revision created.
func PlacedBy(r *state.Revision, workload string) (placements []api.Placement) {
	var ports []api.Port
	for i := range r.Events {
		if e := &r.Events[i]; e.Workload != nil && e.Workload.Name == workload {
			ports, placements = spec.PortsAPI(e.Workload.Spec.Ports), make([]api.Placement, 0, e.Totals.Placed)
		} else if e.Placement != nil && e.Placement.Workload == workload {
			placements = append(placements, Placement(e.Placement, ports))
		}
	}
	return placements
}

func event(e *state.Event, ports []api.Port) api.Event {
	out := api.Event{Type: eventTypes[e.Type], Reason: Causes[e.Cause], Message: e.Message}
	switch {
	case e.Host != nil:
		out.Host = new(host(e.Host, e.Totals))
	case e.Workload != nil:
		out.Workload = new(workload(e.Workload, e.Totals))
	case e.Token != nil:
		out.Token = new(Token(e.Token))
	default:
		out.Placement = new(Placement(e.Placement, ports))
	}
	if e.From != nil {
		out.From = new(Placement(e.From, ports))
	}
	return out
}

// History renders a workload's last moves, oldest first.
func (v *View) History(w *state.Workload) api.List[api.Move] {
	history := api.List[api.Move]{Revision: v.st.Revision, Items: []api.Move{}}
	for _, m := range v.st.History(w.Name) {
		history.Items = append(history.Items, api.Move{Revision: m.Revision, Time: instant(m.Time), Actor: m.Actor, Event: event(&m.Event, nil)})
	}
	return history
}
