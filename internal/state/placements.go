package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/berth/berth/internal/spec"
)

// Usage is what a host's placements reserve.
type Usage struct {
	Placements int
	Resources  spec.Resources
	Ports      []PortHolder // by placement id
}

// PortHolder is a placement that reserves ports.
type PortHolder struct {
	ID       uint64
	Workload string
	Ports    []spec.Port
}

func byWorkloadThenID(a, b *Placement) bool {
	order := strings.Compare(a.Workload, b.Workload)
	return order < 0 || order == 0 && a.ID < b.ID
}

func byHostThenID(a, b *Placement) bool {
	order := strings.Compare(a.Host, b.Host)
	return order < 0 || order == 0 && a.ID < b.ID
}

// Placement returns the placement with an id, or nil.
func (s *State) Placement(id uint64) *Placement {
	p, _ := s.placements.Get(id)
	return p
}

// Placements yields all placements by id.
func (s *State) Placements() iter.Seq[*Placement] { return values(&s.placements, 0) }

// PlacementCount returns the number of placements.
func (s *State) PlacementCount() int { return s.placements.Len() }

// PlacementsOf yields a workload's placements by id.
func (s *State) PlacementsOf(workload string) iter.Seq[*Placement] {
	return func(yield func(*Placement) bool) {
		s.byWorkload.Ascend(&Placement{Workload: workload}, func(p *Placement) bool {
			return p.Workload == workload && yield(p)
		})
	}
}

// PlacementsOn yields a host's placements by id.
func (s *State) PlacementsOn(host string) iter.Seq[*Placement] {
	return func(yield func(*Placement) bool) {
		s.byHost.Ascend(&Placement{Host: host}, func(p *Placement) bool { return p.Host == host && yield(p) })
	}
}

// Usage returns what a host's placements reserve.
func (s *State) Usage(host string) Usage {
	u, _ := s.usage.Get(host)
	return u
}

// AddPlacement stores a placement whose id is free and whose workload exists.
func (s *State) AddPlacement(p *Placement) {
	s.LastPlacement = max(s.LastPlacement, p.ID)
	s.placements.Set(p.ID, p)
	s.byWorkload.Set(p)
	s.byHost.Set(p)
	s.reserve(p, s.count(p, 1))
}

// RemovePlacement forgets a stored placement.
func (s *State) RemovePlacement(p *Placement) {
	s.placements.Delete(p.ID)
	s.byWorkload.Delete(p)
	s.byHost.Delete(p)
	s.release(p, s.count(p, -1))
}

func (s *State) count(p *Placement, sign int) *Workload {
	before, _ := s.workloads.Get(p.Workload)
	after := before
	after.Placed += sign
	if p.Unreachable {
		after.Unreachable += sign
	}
	s.replaceCounted(before, after)
	return after.workload
}

func (s *State) reserve(p *Placement, w *Workload) {
	u := s.Usage(p.Host)
	u.Placements++
	u.Resources = u.Resources.Plus(w.Spec.Resources, 1)
	if len(w.Spec.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], []PortHolder{{p.ID, w.Name, w.Spec.Ports}}, u.Ports[i:])
	}
	s.usage.Set(p.Host, u)
}

func (s *State) release(p *Placement, w *Workload) {
	u := s.Usage(p.Host)
	if u.Placements--; u.Placements == 0 {
		s.usage.Delete(p.Host)
		return
	}
	u.Resources = u.Resources.Plus(w.Spec.Resources, -1)
	if len(w.Spec.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], u.Ports[i+1:])
	}
	s.usage.Set(p.Host, u)
}

func (u *Usage) holderIndex(id uint64) int {
	i, _ := slices.BinarySearchFunc(u.Ports, id, func(h PortHolder, id uint64) int { return cmp.Compare(h.ID, id) })
	return i
}
