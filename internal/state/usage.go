package state

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/spec"
)

// Usage is what a host's placements reserve.
type Usage struct {
	Placements int
	Resources  spec.Resources
	Ports      []PortHolder // by placement id
	AutoPorts  int
}

// PortHolder is a placement that reserves fixed ports.
type PortHolder struct {
	ID       uint64
	Workload string
	Ports    []spec.Port
}

// Usage returns what a host's placements reserve.
func (s *State) Usage(host string) Usage { return s.hostEntry(host).usage }

func (u *Usage) reserve(p *Placement, w *Workload) {
	reserved := w.Reservation(p.Version)
	u.Placements++
	u.AutoPorts += len(p.AutoPorts())
	u.Resources = u.Resources.Plus(reserved.Resources, 1)
	if len(reserved.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], []PortHolder{{p.ID, w.Name, reserved.Ports}}, u.Ports[i:])
	}
}

func (u *Usage) release(p *Placement, w *Workload) {
	u.Placements--
	if u.Placements == 0 {
		*u = Usage{}
		return
	}
	reserved := w.Reservation(p.Version)
	u.AutoPorts -= len(p.AutoPorts())
	u.Resources = u.Resources.Plus(reserved.Resources, -1)
	if len(reserved.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], u.Ports[i+1:])
	}
}

func (u *Usage) holderIndex(id uint64) int {
	i, _ := slices.BinarySearchFunc(u.Ports, id, func(h PortHolder, id uint64) int { return cmp.Compare(h.ID, id) })
	return i
}
