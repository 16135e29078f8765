package rule

import (
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// taintRule keeps a workload off hosts with taints that it does not tolerate. NoSchedule bars new
// placements, NoExecute evicts too, and PreferNoSchedule is a preference of weight 1.
var taintRule = rule{
	hostOnly: true,
	bind: func(c *Checker) {
		if c.Fleet.Guarded().Any() {
			c.filters, c.preferences = append(c.filters, taints{c}), append(c.preferences, taints{c})
		}
	},
}

type taints struct{ *Checker }

func (t taints) on(at fleet.Slot) []spec.Taint {
	if !t.Fleet.Guarded().Has(at) {
		return nil
	}
	return t.Fleet.Host(at).InForce.Taints
}

func (t taints) bars(taint spec.Taint, as Mode) bool {
	return (taint.Effect == spec.NoExecute || taint.Effect == spec.NoSchedule && as.isNew()) && !t.Workload.Spec.Tolerates(taint)
}

func (taints) code() api.Obstacle { return api.ObstacleTaint }

func (t taints) passes(at fleet.Slot, as Mode) bool {
	for _, taint := range t.on(at) {
		if t.bars(taint, as) {
			return false
		}
	}
	return true
}

func (t taints) describe(at fleet.Slot, as Mode) (each []description) {
	for _, taint := range t.on(at) {
		if t.bars(taint, as) {
			each = append(each, description{predicate: fmt.Sprintf("has the taint %s, which is not tolerated", spec.Abridge(taint.String()))})
		}
	}
	return each
}

func (t taints) lackedBy(at fleet.Slot) bool { return !t.passes(at, New) }

func (t taints) variant(at fleet.Slot) string { return t.describe(at, New)[0].predicate }

func (t taints) missed(at fleet.Slot, _ int) (weight int) {
	for _, taint := range t.on(at) {
		if taint.Effect == spec.PreferNoSchedule && !t.Workload.Spec.Tolerates(taint) {
			weight++
		}
	}
	return weight
}
