package rule

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
)

// selfStopRule keeps work that must never run twice on the hosts whose agent stops it when cut off.
var selfStopRule = rule{
	hostOnly: true,
	bind: func(c *Checker) {
		if c.Workload.Spec.StopIfCutOff > 0 {
			c.filters = append(c.filters, selfStop{c.Fleet})
		}
	},
}

type selfStop struct{ fleet *fleet.Fleet }

func (selfStop) code() api.Obstacle { return api.ObstacleSelfStop }

func (s selfStop) passes(at fleet.Slot, _ Mode) bool { return !s.lackedBy(at) }

func (s selfStop) lackedBy(at fleet.Slot) bool {
	_, reported := s.fleet.Host(at).Visible.Get(spec.SelfStopFact)
	return !reported
}

func (selfStop) describe(fleet.Slot, Mode) []description {
	return says("lacks the fact "+spec.SelfStopFact+", which stopIfCutOff needs", "an agent with --exec reports it")
}
