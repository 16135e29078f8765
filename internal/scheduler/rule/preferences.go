package rule

import (
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// Preferences are a workload's soft rules, as they bear on its next replica.
type Preferences struct {
	// Columns are those in whose domains placing a replica changes what Shifting returns.
	Columns []*fleet.Column
	// Drifts says that placing a replica can raise what Steady returns, in its domain of a fine column.
	Drifts bool
	// HostRules are those that go by the hosts' labels. Steady counts them too.
	HostRules []SoftHostRule
	// FirstOnly says that the Preferences hold for the workload's first replica alone, whose domain the
	// others will follow. Within, if not nil, picks those of the hosts that fit which it should go to.
	FirstOnly bool
	Within    func(fleet.Slot) bool

	steady, shifting []preference
}

// SoftHostRule is a weight that every host outside a set misses.
type SoftHostRule struct {
	Hosts  fleet.Bitset
	Weight int
}

// Preferences returns the workload's soft rules.
func (c *Checker) Preferences() (p Preferences) {
	all := c.preferences
	if c.OnHost.Total() == 0 {
		all = c.aimFirstReplica(&p, all)
	}
	for _, each := range all {
		switch s, shifts := each.(shifting); {
		case !shifts || s.shiftsIn() == nil:
			p.steady = append(p.steady, each)
		case !s.attracts() && c.IsFine(s.shiftsIn()):
			p.steady, p.Drifts = append(p.steady, each), true
		default:
			p.shifting, p.Columns = append(p.shifting, each), append(p.Columns, s.shiftsIn())
		}
		if s, ok := each.(*hostSelector); ok {
			p.HostRules = append(p.HostRules, SoftHostRule{s.hosts, s.rule.Weight})
		}
	}
	return p
}

// Steady is the weight that a host misses of the rules that no placement on another host can change, but see Drifts.
func (p *Preferences) Steady(at fleet.Slot) int { return weightMissed(p.steady, at, 0) }

// Shifting is the weight that a host misses of the other rules.
func (p *Preferences) Shifting(at fleet.Slot) int { return weightMissed(p.shifting, at, 0) }

// MissedInPlace is the weight of the soft rules that a replica which is on a host does not meet.
func (c *Checker) MissedInPlace(at fleet.Slot) int { return weightMissed(c.preferences, at, 1) }

func weightMissed(preferences []preference, at fleet.Slot, self int) (weight int) {
	for _, each := range preferences {
		weight += each.missed(at, self)
	}
	return weight
}

func weightUnless(met bool, rule *spec.Rule) int {
	if met {
		return 0
	}
	return rule.Weight
}

// ProtectOthers takes out of a set the hosts where a replica, just removed from another, would cost some
// other replica a soft rule.
func (c *Checker) ProtectOthers(hosts fleet.Bitset, from fleet.Slot) {
	c.protectSoftDependents(hosts, from)
	for _, each := range c.preferences {
		if m, ok := each.(mutual); ok {
			m.protectOthers(hosts, from)
		}
	}
}
