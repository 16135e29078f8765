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

// Workloads yields, by name, summaries of the workloads that a selector picks.
func (v *View) Workloads(selector *spec.Selector) iter.Seq[api.Workload] {
	return func(yield func(api.Workload) bool) {
		for w := range untilCancelled(v.ctx, v.st.Workloads()) {
			if selector.Matches(w.Visible, false) && !yield(v.WorkloadSummary(w)) {
				return
			}
		}
	}
}

// PendingWorkloads yields those of Workloads that have a pending replica, without a pass over the others.
func (v *View) PendingWorkloads(selector *spec.Selector) iter.Seq[api.Workload] {
	return func(yield func(api.Workload) bool) {
		waiting := slices.SortedFunc(v.st.Waiting(), func(a, b *state.Workload) int { return strings.Compare(a.Name, b.Name) })
		for w := range untilCancelled(v.ctx, slices.Values(waiting)) {
			if !selector.Matches(w.Visible, false) {
				continue
			}
			if summary := v.WorkloadSummary(w); summary.Status.Pending > 0 && !yield(summary) {
				return
			}
		}
	}
}

// Placements yields, by id, the placements that a filter picks. One host's come with their data.
func (v *View) Placements(filter Filter) iter.Seq[api.Placement] {
	placements := v.st.Placements()
	if filter.Host != "" {
		placements = v.st.PlacementsOn(filter.Host)
	} else if filter.Workload != "" {
		placements = v.st.PlacementsOf(filter.Workload)
	}
	return func(yield func(api.Placement) bool) {
		var w *state.Workload
		var picked bool
		var ports []api.Port
		for p := range untilCancelled(v.ctx, placements) {
			if w == nil || w.Name != p.Workload {
				w = v.st.Workload(p.Workload)
				picked = (filter.Workload == "" || filter.Workload == w.Name) && filter.Selector.Matches(w.Visible, false)
				ports = spec.PortsAPI(w.Spec.Ports)
			}
			if !picked {
				continue
			}
			out := Placement(p, ports)
			if filter.Host != "" {
				out.Data = w.Spec.Data
			}
			if !yield(out) {
				return
			}
		}
	}
}

// PlacementWithData renders one placement with its workload's data.
func (v *View) PlacementWithData(p *state.Placement) api.Placement {
	w := v.st.Workload(p.Workload)
	out := Placement(p, spec.PortsAPI(w.Spec.Ports))
	out.Data = w.Spec.Data
	return out
}
