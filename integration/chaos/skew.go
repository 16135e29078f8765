package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/api"
)

// checkSkew holds new placements to maxSkew and to hard spread rules. Those are terms of admission, so it judges only
// a revision that does nothing to hosts or placements but add replicas of one workload: there the order cannot matter.
func checkSkew(r *record) error {
	return r.replay(func(s step) error {
		added := filter(s.after.residents, s.isNew)
		if len(added) == 0 || slices.ContainsFunc(s.Events, func(e api.Event) bool {
			return e.Host != nil || e.Placement != nil && (e.Type != api.EventPlaced || e.Placement.Workload != added[0].Workload)
		}) {
			return nil
		}
		for _, p := range added {
			for by, limit := range p.workload.MaxSkew {
				if s.after.skewOf(p, by, p.replicas(s.after.residents)) > limit {
					return fmt.Errorf("placement %d, of %s on %s, breaks maxSkew", p.ID, p.Workload, p.Host)
				}
			}
			for _, rule := range filter(p.workload.Rules, func(rule api.Rule) bool { return rule.Spread != "" && !rule.Soft }) {
				counted := filter(s.after.residents, func(other resident) bool { return p.selects(rule.Spread, other) })
				if s.after.skewOf(p, cmp.Or(rule.By, "host"), counted) > cmp.Or(rule.MaxSkew, 1) {
					return fmt.Errorf("placement %d, of %s on %s, breaks the rule %+v", p.ID, p.Workload, p.Host, rule)
				}
			}
		}
		return nil
	})
}

// skewOf returns how far a placement's domain is above the emptiest one that has a host for it. A placement that is
// being handed over does not count.
func (w *world) skewOf(p resident, by string, counted []resident) (skew int) {
	counted = filter(counted, func(r resident) bool {
		return !slices.ContainsFunc(w.residents, func(other resident) bool { return r.isPartner(other) && other.ID > r.ID })
	})
	for _, h := range w.hosts {
		if there := (resident{Placement: &api.Placement{Host: h.Name}, host: h}); there.domain(by) != "" && admits(h, p.workload) {
			skew = max(skew, len(p.sharing(by, counted))-len(there.sharing(by, counted)))
		}
	}
	return skew
}
