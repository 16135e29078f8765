package view

import (
	"iter"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Hosts yields, by name, the hosts that a selector picks.
func (v *View) Hosts(selector *spec.Selector) iter.Seq[api.Host] {
	return func(yield func(api.Host) bool) {
		for h := range untilCancelled(v.ctx, v.st.Hosts()) {
			if selector.Matches(h.Visible, false) && !yield(v.HostSummary(h)) {
				return
			}
		}
	}
}

// Workloads yields, by name, summaries of the workloads that a filter picks.
func (v *View) Workloads(filter Filter) iter.Seq[api.Workload] {
	return func(yield func(api.Workload) bool) {
		for w := range untilCancelled(v.ctx, v.st.Workloads()) {
			if filter.picksWorkload(w) && !yield(v.WorkloadSummary(w)) {
				return
			}
		}
	}
}

// PendingWorkloads yields those of Workloads that have a pending replica, without a pass over the others.
func (v *View) PendingWorkloads(filter Filter) iter.Seq[api.Workload] {
	return func(yield func(api.Workload) bool) {
		waiting := slices.SortedFunc(v.st.Waiting(), func(a, b *state.Workload) int { return strings.Compare(a.Name, b.Name) })
		for w := range untilCancelled(v.ctx, slices.Values(waiting)) {
			if !filter.picksWorkload(w) {
				continue
			}
			if summary := v.WorkloadSummary(w); summary.Status.Pending > 0 && !yield(summary) {
				return
			}
		}
	}
}

// Placements yields, by id, the placements that a filter picks. One host's come with their data, and without
// those that are waiting.
func (v *View) Placements(filter Filter, onlyServing bool) iter.Seq[api.Placement] {
	placements := v.st.Placements()
	if filter.Host != "" {
		placements = v.st.PlacementsOn(filter.Host)
	} else if filter.Workload != "" {
		placements = v.st.PlacementsOf(filter.Workload)
	}
	return v.list(placements, filter, func(p *state.Placement) bool {
		return (filter.Host == "" || !p.Waiting) && (!onlyServing || p.Serving())
	})
}

// Waiting returns the waiting placements of a filter's host that it picks.
func (v *View) Waiting(filter Filter) []api.Placement {
	return slices.Collect(v.list(v.st.WaitingOn(filter.Host), filter, func(*state.Placement) bool { return true }))
}

func (v *View) list(placements iter.Seq[*state.Placement], filter Filter, keep func(*state.Placement) bool) iter.Seq[api.Placement] {
	return func(yield func(api.Placement) bool) {
		var r renderer
		var picked bool
		for p := range untilCancelled(v.ctx, placements) {
			if r.workload == nil || r.workload.Name != p.Workload {
				r = renderer{st: v.st, workload: v.st.Workload(p.Workload), withData: filter.Host != "", reader: v.reader}
				picked = (filter.Workload == "" || filter.Workload == p.Workload) && filter.picks(r.workload.Visible)
			}
			if picked && keep(p) && !yield(r.render(p)) {
				return
			}
		}
	}
}

// Stopping returns the stopping placements of a filter's host that it picks. It leaves out those that the host's
// present agent cannot vouch for.
func (v *View) Stopping(filter Filter) (placements []api.Placement) {
	for s := range untilCancelled(v.ctx, v.st.StoppingOn(filter.Host)) {
		labels := spec.Labels{{Key: spec.WorkloadLabel, Value: s.Placement.Workload}}
		if w := v.st.Workload(s.Placement.Workload); w != nil {
			labels = w.Visible
		} else if s.Stop.Team != "" {
			labels = labels.With(spec.TeamLabel, s.Stop.Team)
		}
		if s.RunsOn(v.st.Host(filter.Host)) && filter.Matches(Subject{Host: filter.Host, Workload: s.Placement.Workload, Labels: labels}) {
			placements = append(placements, v.stopping(s))
		}
	}
	return placements
}

// PlacementWithData renders one placement with its data.
func (v *View) PlacementWithData(p *state.Placement) api.Placement {
	r := renderer{st: v.st, workload: v.st.Workload(p.Workload), withData: true, reader: v.reader}
	return r.render(p)
}
