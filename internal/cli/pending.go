package cli

import (
	"slices"

	"github.com/berth/berth/api"
)

// maxExplained bounds the requests for reasons, each of which costs a pass over the hosts.
const maxExplained = 20

// pendingAfter returns the workloads that a request named or displaced, and that are short of hosts.
func (s *session) pendingAfter(apply *api.Apply, result *api.Result) ([]*api.Workload, error) {
	if s.dryRun {
		return pendingIn(result.Events), nil
	}
	names := namesOf(apply, workloadKind)
	for _, e := range result.Events {
		if e.Type == api.EventRemoved {
			names = append(names, e.Placement.Workload)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	pending := []*api.Workload{}
	workloads, err := s.workloadsNamed(names)
	if err != nil {
		return pending, err
	}
	for _, name := range names {
		w := workloads[name]
		if w == nil || !isShort(w) {
			continue
		}
		if w.Status.Reasons == nil && len(pending) < maxExplained {
			if w, err = s.client.Workload(s.cmd.Context(), name); err != nil {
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
		if e.Type == api.EventWorkloadChanged && isShort(e.Workload) {
			pending = append(pending, e.Workload)
		}
	}
	return pending
}

func isShort(w *api.Workload) bool { return w.Status.Pending > 0 || w.PerHost && w.Status.Placed == 0 }

func (p printer) shortOfHosts(w *api.Workload) {
	if w.Status.Pending > 0 {
		p.standing(w)
		return
	}
	p.toned(caution, "%s: no host admits it", w.Name)
	p.reasons(w.Status.Reasons)
}

// standing says how much of a workload is placed, and why no more is.
func (p printer) standing(w *api.Workload) {
	placed, pending := w.Status.Placed, w.Status.Pending
	if pending == 0 {
		p.line("%s: %s placed, none pending", w.Name, count(placed, "replica"))
	} else {
		p.toned(caution, "%s: %d of %d replicas placed, %d pending", w.Name, placed, placed+pending, pending)
	}
	p.reasons(w.Status.Reasons)
}
