package files

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/fileflags"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
)

// maxExplained bounds the requests for reasons, each of which costs a pass over the hosts.
const maxExplained = 20

// pendingAfter returns the workloads that a request named or displaced, and that are short of hosts.
func pendingAfter(s *session.Session, apply *api.Apply, result *api.Result) ([]*api.Workload, error) {
	if s.DryRun {
		return pendingIn(result.Events), nil
	}
	names := fileflags.Names(apply, kind.Workload)
	for _, e := range result.Events {
		if e.Type == api.EventRemoved && render.Known(&e) {
			names = append(names, e.Placement.Workload)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	pending := []*api.Workload{}
	workloads, err := workloadsNamed(s, names)
	if err != nil {
		return pending, err
	}
	for _, name := range names {
		w := workloads[name]
		if w == nil || !isShort(w) {
			continue
		}
		if w.Status.Reasons == nil && len(pending) < maxExplained {
			if w, err = s.Client.Workload(s.Cmd.Context(), name); err != nil {
				return pending, err
			}
		}
		pending = append(pending, w)
	}
	return pending, nil
}

// pendingIn returns the workloads that some events change and leave short of hosts.
func pendingIn(events []api.Event) []*api.Workload {
	pending := []*api.Workload{}
	for _, e := range events {
		if e.Type == api.EventWorkloadChanged && render.Known(&e) && isShort(e.Workload) {
			pending = append(pending, e.Workload)
		}
	}
	return pending
}

func isShort(w *api.Workload) bool {
	return w.Status != nil && (w.Status.Pending > 0 || w.PerHost && w.Status.Placed == 0)
}

func printShortOfHosts(p render.Printer, w *api.Workload) {
	if w.Status.Pending > 0 {
		p.WorkloadSummary(w)
		return
	}
	p.Colored(render.Caution, "%s: no host admits it", render.WorkloadName(w))
	p.Reasons(w.Status.Reasons)
}
