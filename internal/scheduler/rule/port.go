package rule

import (
	"fmt"
	"iter"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// portRule gives each port of a host to one placement.
var portRule = rule{bind: func(c *Checker) {
	ports := make([]port, len(c.Workload.Spec.Ports))
	for i, wanted := range c.Workload.Spec.Ports {
		ports[i] = port{c, wanted}
		c.filters, c.onePerHost = append(c.filters, &ports[i]), true
	}
}}

type port struct {
	*Checker
	wanted spec.Port
}

func (*port) code() api.Obstacle { return api.ObstaclePort }

func (p *port) passes(at fleet.Slot, as Mode) bool { return p.holder(at, as.id) == nil }

// holder returns a placement other than self that reserves the port on a host, or nil.
func (p *port) holder(at fleet.Slot, self uint64) *state.PortHolder {
	holders := p.Fleet.Ports(at)
	for i := range holders {
		if holders[i].ID != self && slices.ContainsFunc(holders[i].Ports, p.wanted.Clashes) {
			return &holders[i]
		}
	}
	return nil
}

func (p *port) describe(at fleet.Slot, as Mode) []description {
	return says(fmt.Sprintf("has port %s taken", p.wanted), p.heldBy(at, as))
}

func (p *port) summarise(example fleet.Slot) string { return p.onHost(example, p.heldBy(example, New)) }

func (p *port) heldBy(at fleet.Slot, as Mode) string {
	holder := p.holder(at, as.id)
	return fmt.Sprintf("%s holds it with placement %d", holder.Workload, holder.ID)
}

func (p *port) rivals(at fleet.Slot) (fleet.Cell, iter.Seq[*state.Placement]) {
	return HostRivals(p.Fleet, at)
}

func (p *port) grewSince(old *state.Workload) bool { return !slices.Contains(old.Spec.Ports, p.wanted) }
