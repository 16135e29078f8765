package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/berth/berth/internal/spec"
)

// Usage is what a host's placements reserve.
type Usage struct {
	Placements int
	Resources  spec.Resources
	Ports      []PortHolder // by placement id

	// group is the host's number in byHost: the id of the placement that first occupied it.
	group uint64
}

// PortHolder is a placement that reserves ports.
type PortHolder struct {
	ID       uint64
	Workload string
	Ports    []spec.Port
}

// grouped files a placement under a number that stands for its workload or its host. Numbers held in
// the tree's own nodes spare each comparison two cache misses.
type grouped struct {
	group, id uint64
	placement *Placement
}

func lessGrouped(a, b grouped) bool { return a.group < b.group || a.group == b.group && a.id < b.id }

// members yields a group's placements. Group 0 has none.
func members(tree *btree.BTreeG[grouped], group uint64) iter.Seq[*Placement] {
	return func(yield func(*Placement) bool) {
		if group != 0 {
			tree.Ascend(grouped{group: group}, func(g grouped) bool { return g.group == group && yield(g.placement) })
		}
	}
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
	var serial uint64
	if c, _ := s.workloads.Get(workload); c.Placed > 0 {
		serial = c.workload.Serial
	}
	return members(&s.byWorkload, serial)
}

// PlacementsOn yields a host's placements by id.
func (s *State) PlacementsOn(host string) iter.Seq[*Placement] {
	return members(&s.byHost, s.Usage(host).group)
}

// Usage returns what a host's placements reserve.
func (s *State) Usage(host string) Usage {
	u, _ := s.usage.Get(host)
	return u
}

// AddPlacement stores a placement whose id is free and whose workload exists.
func (s *State) AddPlacement(p *Placement) {
	s.LastPlacement = max(s.LastPlacement, p.ID)
	s.placements.Load(p.ID, p) // quick when the id is the highest, as it mostly is
	w, u := s.count(p, 1), s.Usage(p.Host)
	if u.Placements++; u.Placements == 1 {
		u.group = p.ID
	}
	u.reserve(p, w)
	s.usage.Set(p.Host, u)
	s.byWorkload.Load(grouped{w.Serial, p.ID, p})
	s.byHost.Set(grouped{u.group, p.ID, p})
}

// RemovePlacement forgets a stored placement.
func (s *State) RemovePlacement(p *Placement) {
	s.placements.Delete(p.ID)
	w, u := s.count(p, -1), s.Usage(p.Host)
	s.byWorkload.Delete(grouped{group: w.Serial, id: p.ID})
	s.byHost.Delete(grouped{group: u.group, id: p.ID})
	if u.Placements--; u.Placements == 0 {
		s.usage.Delete(p.Host)
		return
	}
	u.release(p, w)
	s.usage.Set(p.Host, u)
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

func (u *Usage) reserve(p *Placement, w *Workload) {
	u.Resources = u.Resources.Plus(w.Spec.Resources, 1)
	if len(w.Spec.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], []PortHolder{{p.ID, w.Name, w.Spec.Ports}}, u.Ports[i:])
	}
}

func (u *Usage) release(p *Placement, w *Workload) {
	u.Resources = u.Resources.Plus(w.Spec.Resources, -1)
	if len(w.Spec.Ports) > 0 {
		i := u.holderIndex(p.ID)
		u.Ports = slices.Concat(u.Ports[:i], u.Ports[i+1:])
	}
}

func (u *Usage) holderIndex(id uint64) int {
	i, _ := slices.BinarySearchFunc(u.Ports, id, func(h PortHolder, id uint64) int { return cmp.Compare(h.ID, id) })
	return i
}
