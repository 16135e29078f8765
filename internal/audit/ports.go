package audit

import (
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// portSet is the ports that are taken on one host. Single automatic ports are kept apart, since there may be thousands.
type portSet struct {
	fixed []spec.Port
	auto  map[uint16]bool
}

func (s *portSet) add(fixed []spec.Port, auto []state.AutoPort) {
	s.fixed = append(s.fixed, fixed...)
	for _, port := range auto {
		if s.auto == nil {
			s.auto = map[uint16]bool{}
		}
		s.auto[port.Number] = true
	}
}

func (s *portSet) overlaps(p spec.Port) bool {
	for n := int(p.First); len(s.auto) > 0 && p.Protocol == spec.TCP && n <= int(p.Last); n++ {
		if s.auto[uint16(n)] {
			return true
		}
	}
	return slices.ContainsFunc(s.fixed, func(q spec.Port) bool {
		sameAddress := p.Address == "" || q.Address == "" || p.Address == q.Address
		return sameAddress && p.Protocol == q.Protocol && max(p.First, q.First) <= min(p.Last, q.Last)
	})
}

func (a *auditor) checkPorts(h *state.Host, placements []resolved, stopping []*state.Stopping) {
	var reserved, held, taken portSet
	reserved.add(h.InForce.Reserved(), nil)
	for _, s := range stopping {
		held.add(s.Stop.Ports, s.Placement.AutoPorts())
	}
	check := func(r resolved, p spec.Port) {
		switch {
		case taken.overlaps(p):
			a.report(r, "port %s is reserved twice", p)
		case reserved.overlaps(p):
			a.report(r, "port %s is among the host's reservedPorts", p)
		case !r.Waiting && held.overlaps(p):
			a.report(r, "port %s is held by a placement that is stopping", p)
		}
	}
	for _, r := range placements {
		for _, p := range r.template.Ports {
			check(r, p)
		}
		taken.add(r.template.Ports, nil)
		var names []string
		for _, port := range r.AutoPorts() {
			check(r, spec.Port{First: port.Number, Last: port.Number, Protocol: spec.TCP})
			taken.add(nil, []state.AutoPort{port})
			if spec.FirstAutoPort <= port.Number && port.Number <= spec.LastAutoPort {
				names = append(names, port.Name)
			}
		}
		if !slices.Equal(names, r.template.AutoPorts) {
			a.report(r, "it has the automatic ports %v in their range, and should have %v", names, r.template.AutoPorts)
		}
	}
}
