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

// portRule gives each port of a host to one placement, and its reservedPorts to none.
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

func (p *port) passes(at fleet.Slot, as Mode) bool {
	_, id := holderOf(p.Fleet, at, p.wanted, as.self())
	return id == 0 && !isReserved(p.Fleet, at, p.wanted)
}

// holderOf returns a placement other than self that has some of a range of ports on a host, or else zero.
func holderOf(f *fleet.Fleet, at fleet.Slot, wanted spec.Port, self uint64) (workload string, id uint64) {
	for _, holder := range f.Ports(at) {
		if holder.ID != self && slices.ContainsFunc(holder.Ports, wanted.Clashes) {
			return holder.Workload, holder.ID
		}
	}
	if wanted.Clashes(spec.AutoPortRange) {
		for p := range f.State().AutoPortHolders(f.Host(at).Name, wanted.First, wanted.Last) {
			if p.ID != self {
				return p.Workload, p.ID
			}
		}
	}
	return "", 0
}

func isReserved(f *fleet.Fleet, at fleet.Slot, wanted spec.Port) bool {
	return slices.ContainsFunc(f.Host(at).InForce.Reserved(), wanted.Clashes)
}

func (p *port) describe(at fleet.Slot, as Mode) []description {
	return says(fmt.Sprintf("has port %s taken", p.wanted), heldBy(p.Fleet, at, p.wanted, as))
}

func (p *port) summarise(example fleet.Slot) string {
	return p.onHost(example, heldBy(p.Fleet, example, p.wanted, New))
}

func heldBy(f *fleet.Fleet, at fleet.Slot, wanted spec.Port, as Mode) string {
	if workload, id := holderOf(f, at, wanted, as.self()); id != 0 {
		return fmt.Sprintf("%s holds it with placement %d", workload, id)
	}
	return "it is among the host's reservedPorts"
}

func (p *port) rivals(at fleet.Slot) (fleet.Cell, iter.Seq[*state.Placement]) {
	return HostRivals(p.Fleet, at)
}

// inTheWay names only the first holder. Any other of a range is found among the host's placements.
func (p *port) inTheWay(at fleet.Slot) (iter.Seq[*state.Placement], bool) {
	if isReserved(p.Fleet, at, p.wanted) {
		return nil, false
	}
	_, id := holderOf(p.Fleet, at, p.wanted, 0)
	return slices.Values([]*state.Placement{p.Fleet.State().Placement(id)}), true
}

func (p *port) grewSince(old *state.Workload) bool { return !slices.Contains(old.Spec.Ports, p.wanted) }
