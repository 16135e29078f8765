package main

import (
	"slices"

	"github.com/berth/berth/api"
)

// adopted stands for the version that a workload's replicas had when it was first given an update.
const adopted = 0

// declare stores a workload, and remembers it as the version that it declares.
func (w *world) declare(workload *api.Workload) {
	name, old := workload.Name, w.workloads[workload.Name]
	w.workloads[name] = workload
	rollout := rolloutOf(workload)
	if rollout == nil {
		return
	}
	if rolloutOf(old) == nil {
		w.versions[name] = map[uint64]*api.Workload{adopted: old}
	}
	if w.versions[name][rollout.Declared] == nil {
		w.versions[name][rollout.Declared] = workload
	}
}

func rolloutOf(w *api.Workload) *api.Rollout {
	if w == nil || w.Status == nil {
		return nil
	}
	return w.Status.Rollout
}

func isUnfinished(r *api.Rollout) bool {
	return r != nil && r.State != api.RolloutComplete && r.State != api.RolloutRolledBack
}

// workloadOf returns a placement's workload, with what the placement's own version reserves and obeys. It is nil if
// the workload or the version is unknown.
func (w *world) workloadOf(p *api.Placement) *api.Workload {
	current := w.workloads[p.Workload]
	if current == nil || p.Version == 0 {
		return current
	}
	version := w.versions[p.Workload][p.Version]
	if version == nil {
		version = w.versions[p.Workload][adopted]
	}
	if version == nil {
		return nil
	}
	own := *current
	own.Resources, own.Ports, own.AutoPorts, own.Tolerations = version.Resources, version.Ports, version.AutoPorts, version.Tolerations
	own.Rules = slices.Concat(
		filter(current.Rules, func(r api.Rule) bool { return r.Host == "" }),
		filter(version.Rules, func(r api.Rule) bool { return r.Host != "" }))
	return &own
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
