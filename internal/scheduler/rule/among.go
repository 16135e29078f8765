package rule

import (
	"slices"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// among counts, for a spread rule that picks its hosts, only the placements on those.
type among struct {
	hosts  fleet.Bitset
	column *fleet.Column
	onHost *fleet.Tally

	// sums is by domain, and is good while onHost has this total and these falls.
	sums         []int32
	total, falls int
}

func bindAmong(s *skew) *among {
	f, byHost := s.Fleet, s.rule
	byHost.By = spec.ByHost
	a := &among{
		hosts:  f.Labels.Matching(spec.Rule{Kind: spec.HostRule, Selector: s.rule.Among, IgnoreCase: s.rule.IgnoreCase}),
		column: s.counted.Column(), onHost: f.Tallies.Selected(byHost), total: -1,
	}
	if s.rule.AmongTolerated {
		a.hosts = slices.Clone(a.hosts)
		for at := range f.Guarded().All() {
			a.hosts.Set(at, a.hosts.Has(at) && taints{s.Checker}.passes(at, New))
		}
	}
	return a
}

func (a *among) in(d fleet.Domain) int {
	if a.total != a.onHost.Total() || a.falls != a.onHost.Falls() {
		a.sum()
	}
	if int(d) >= len(a.sums) {
		return 0
	}
	return int(a.sums[d])
}

func (a *among) sum() {
	clear(a.sums)
	if a.total, a.falls = a.onHost.Total(), a.onHost.Falls(); a.total == 0 {
		return
	}
	for at := range a.hosts.All() {
		if n := a.onHost.Settled(a.onHost.DomainOf(at)); n > 0 {
			d := int(a.column.DomainOf(at))
			a.sums = append(a.sums, make([]int32, max(0, d+1-len(a.sums)))...)
			a.sums[d] += int32(n)
		}
	}
}
