// Package view renders the state's records as the wire's types.
package view

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// View renders one state, for one goroutine.
type View struct {
	ctx       context.Context //nolint:containedctx // A View lasts for one request.
	st        *state.State
	scheduler *scheduler.Scheduler
}

// Of returns a View of a state that no longer changes.
func Of(st *state.State) *View { return For(context.Background(), st) }

// For is Of for a request that may be cancelled. Once ctx ends the View stops early, and its results
// may be incomplete. So the caller must check ctx after rendering, and then discard them.
func For(ctx context.Context, st *state.State) *View { return &View{ctx: ctx, st: st} }

// Through returns a View of a scheduler's working state.
func Through(s *scheduler.Scheduler) *View {
	return &View{ctx: context.Background(), st: s.State(), scheduler: s}
}

// explain runs work with the scheduler that works out reasons and blockers, until the View's context ends.
// The scheduler is built only when needed, since that costs a pass over the hosts.
func (v *View) explain(work func(*scheduler.Scheduler)) {
	if v.ctx.Err() != nil {
		return
	}
	if v.scheduler == nil {
		v.scheduler = scheduler.New(v.st.Fork())
	}
	v.scheduler.Until(v.ctx.Done(), func() { work(v.scheduler) })
}

// untilCancelled yields records until ctx ends. It also stops a list whose filter picks nothing, and
// which therefore has no write that could fail.
func untilCancelled[T any](ctx context.Context, records iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for record := range records {
			if ctx.Err() != nil || !yield(record) {
				return
			}
		}
	}
}

// HostSummary renders a host with its status, leaving out what blocks its drain.
func (v *View) HostSummary(h *state.Host) api.Host { return host(h, scheduler.HostTotals(v.st, h)) }

// Host renders a host with its whole status.
func (v *View) Host(h *state.Host) api.Host {
	out := v.HostSummary(h)
	if out.Status.Blockers == nil {
		v.explain(func(s *scheduler.Scheduler) { out.Status.Blockers = s.Blockers(h.Name) })
	}
	return out
}

// WorkloadSummary renders a workload with its counts.
func (v *View) WorkloadSummary(w *state.Workload) api.Workload {
	progress := v.st.Progress(w.Name)
	totals := state.Totals{Placed: progress.Placed, Unreachable: progress.Unreachable, Pending: w.Spec.Replicas - progress.Placed}
	if w.Spec.PerHost {
		v.explain(func(s *scheduler.Scheduler) { totals.Pending = s.Pending(w) })
	}
	return workload(w, &totals)
}

// Workload renders a workload with its placements, and the reasons for any that are pending or cannot move.
func (v *View) Workload(w *state.Workload) api.Workload {
	out := v.WorkloadSummary(w)
	status, ports := out.Status, spec.PortsAPI(w.Spec.Ports)
	status.Placements, status.Reasons = make([]api.Placement, 0, status.Placed), []api.Reason{}
	for p := range untilCancelled(v.ctx, v.st.PlacementsOf(w.Name)) {
		status.Placements = append(status.Placements, Placement(p, ports))
	}
	slices.SortStableFunc(status.Placements, func(a, b api.Placement) int { return a.Replica - b.Replica })
	stuck := status.Unreachable > 0 && !w.Spec.PerHost && w.Spec.MoveAfter == 0
	if status.Pending > 0 || stuck || w.Spec.PerHost && status.Placed == 0 {
		v.explain(func(s *scheduler.Scheduler) { status.Reasons = s.Reasons(w) })
	}
	return out
}

// Explanation says how every host would treat one more replica of a workload.
func (v *View) Explanation(w *state.Workload) api.Explanation {
	out := api.Explanation{Revision: v.st.Revision, Workload: w.Name}
	v.explain(func(s *scheduler.Scheduler) { out.Hosts = s.Explain(w) })
	return out
}

func workload(w *state.Workload, totals *state.Totals) api.Workload {
	out := w.Spec.API(w.Name)
	out.Stack, out.Revision = w.Stack, w.Revision
	if totals != nil {
		out.Status = &api.WorkloadStatus{Placed: totals.Placed, Pending: totals.Pending, Unreachable: totals.Unreachable}
		for _, b := range w.Backoffs {
			if b.InForce() {
				out.Status.Backoffs = append(out.Status.Backoffs, api.Backoff{Host: b.Host, Failures: b.Failures, Until: instant(b.Until)})
			}
		}
	}
	return out
}

// Placement renders a placement, without its workload's data.
func Placement(p *state.Placement, ports []api.Port) api.Placement {
	out := api.Placement{
		ID: p.ID, Workload: p.Workload, Replica: p.Replica, Host: p.Host, State: api.PlacementActive,
		Since: instant(p.Since), Ports: ports, SpecRevision: p.SpecRevision,
	}
	switch {
	case p.Starting():
		out.State = api.PlacementStarting
	case p.Handover != nil:
		out.State = api.PlacementLeaving
	case p.Unreachable:
		out.State = api.PlacementUnreachable
	}
	return out
}

func instant(unixMillis int64) time.Time { return time.UnixMilli(unixMillis).UTC() }

// nameOf returns the wire name of an enum value, or "unknown" for one that the table lacks.
func nameOf[Name ~string, Value ~uint8](names []Name, value Value) Name {
	if int(value) >= len(names) || names[value] == "" {
		return "unknown"
	}
	return names[value]
}
