package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/api"
)

var errHoldIgnored = errors.New("new work of lower priority went to a held host")

// checkHolds judges only a host that is held on both sides of a revision, since the events do not show when within
// it a hold began or ended.
func checkHolds(r *record) error {
	return r.replay(func(s step) error {
		for _, p := range s.after.residents {
			if !s.isNew(p) || !s.before.bars(p) || !s.after.bars(p) {
				continue
			}
			isUpdated := func(old resident) bool {
				was, is := chargeOf(old.workload), chargeOf(p.workload)
				return old.Replica == p.Replica && old.Host == p.Host && is[slots] <= was[slots] && is[gpu] <= was[gpu]
			}
			if !slices.ContainsFunc(p.replicas(s.before.residents), isUpdated) {
				return fmt.Errorf("%w: placement %d, of %s, is on %s, which is held for %s", errHoldIgnored, p.ID, p.Workload, p.Host, p.host.Status.HeldFor)
			}
		}
		return nil
	})
}

// bars reports whether a placement's host is held for a workload of higher priority that does not want it as a neighbour.
func (w *world) bars(p resident) bool {
	holder := w.workloads[w.heldFor(p.Host)]
	return holder != nil && holder.Priority > p.workload.Priority && !slices.ContainsFunc(holder.Rules, func(rule api.Rule) bool {
		return rule.Near != "" && holder.Team == p.workload.Team && matches(rule.Near, p.workload.Labels)
	})
}

func (w *world) heldFor(host string) string {
	if h := w.hosts[host]; h != nil {
		return h.Status.HeldFor
	}
	return ""
}
