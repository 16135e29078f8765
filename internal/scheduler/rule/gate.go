package rule

import (
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// gateRule is a host's requireAny: only a workload with one of those labels may be there.
var gateRule = rule{
	hostOnly: true,
	bind: func(c *Checker) {
		if c.Fleet.Guarded().Any() {
			c.filters = append(c.filters, gate{c})
		}
	},
}

type gate struct{ *Checker }

func (gate) code() api.Obstacle { return api.ObstacleRequireAny }

func (g gate) passes(at fleet.Slot, _ Mode) bool {
	return !g.Fleet.Guarded().Has(at) || spec.Admits(g.Fleet.Host(at).InForce.RequireAny, g.Workload.Visible)
}

func (g gate) lackedBy(at fleet.Slot) bool { return !g.passes(at, New) }

func (g gate) variant(at fleet.Slot) string {
	return "admits only " + spec.Abridge(strings.Join(spec.Strings(g.Fleet.Host(at).InForce.RequireAny), " or "))
}

func (g gate) describe(at fleet.Slot, _ Mode) []description { return says(g.variant(at), "") }
