package rule

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/state"
)

// backoffRule keeps a workload's new placements off the hosts where one has lately failed. A back-off
// ends by an alarm and in a revision of its own, so this rule needs no clock.
var backoffRule = rule{bind: func(c *Checker) {
	var hosts fleet.Bitset
	for _, b := range c.Workload.Backoffs {
		if at, exists := c.Fleet.Find(b.Host); exists && b.InForce() {
			hosts.Set(at, true)
		}
	}
	if hosts != nil {
		c.filters = append(c.filters, &backoff{c, hosts})
	}
}}

type backoff struct {
	*Checker
	hosts fleet.Bitset
}

// BackedOff reports whether a workload's new placements are kept off a host.
func BackedOff(w *state.Workload, host string) bool {
	return slices.ContainsFunc(w.Backoffs, func(b state.Backoff) bool { return b.Host == host && b.InForce() })
}

func (*backoff) code() api.Obstacle { return api.ObstacleBackedOff }

func (b *backoff) passes(at fleet.Slot, as Mode) bool { return !as.isNew() || !b.hosts.Has(at) }

func (b *backoff) describe(at fleet.Slot, _ Mode) []description {
	return says("is backed off, since a placement of this workload failed there", b.until(at))
}

func (b *backoff) summarise(example fleet.Slot) string { return b.onHost(example, b.until(example)) }

func (b *backoff) until(at fleet.Slot) string {
	all := b.Workload.Backoffs
	i := slices.IndexFunc(all, func(each state.Backoff) bool { return each.Host == b.Fleet.Host(at).Name })
	return "until " + FormatTime(all[i].Until)
}
