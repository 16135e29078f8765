package scheduler

import (
	"slices"

	"github.com/berth/berth/internal/spec"
)

// findRoom points each rule that keeps the replicas together at the domains where most of them fit.
func (sc *scorer) findRoom() {
	var shared []*column
	for i := range sc.relations {
		if r := &sc.relations[i]; r.kind == together {
			shared = append(shared, r.own.column)
		}
	}
	if len(shared) > 0 {
		sc.unanchored, sc.roomiest = true, sc.roomiestOver(shared)
	}
	for i := range sc.softRelations {
		if r := &sc.softRelations[i]; r.kind == together {
			if sc.roomiestFor == nil {
				sc.roomiestFor = map[*relation]bitset{}
			}
			sc.unanchored, sc.roomiestFor[r] = true, sc.roomiestOver(append(slices.Clip(shared), r.own.column))
		}
	}
}

// roomiestOver groups the hosts that fit by their domains in some columns, and returns those of
// the groups that could take the most replicas. It fills hosts in name order, which is exact when
// the capped domains nest, as racks do in zones.
func (c *checker) roomiestOver(columns []*column) bitset {
	limits := slices.Clone(c.caps)
	for _, r := range c.relations {
		if r.kind == apart && r.own != nil {
			limits = append(limits, limit{spec.Cap{Limit: 1}, r.own})
		}
	}
	type cell struct {
		group, limit int
		d            domain
	}
	wanted := c.w.Spec.Replicas
	if c.w.Spec.PerHost {
		wanted = c.s.st.HostCount()
	}
	groups, filled := newGrouper(columns), map[cell]int{}
	room, members, most := map[int]int{}, map[int][]slot{}, 0
	for h := range c.s.st.Hosts() {
		at := c.s.fleet.slots[h.Name]
		if !c.fits(at) || slices.ContainsFunc(columns, func(col *column) bool { return col.domainOf(at) == noDomain }) {
			continue
		}
		group := groups.of(at)
		n := c.roomOn(at, wanted-room[group])
		for i, l := range limits {
			n = min(n, l.Limit-filled[cell{group, i, l.own.column.domainOf(at)}])
		}
		for i, l := range limits {
			filled[cell{group, i, l.own.column.domainOf(at)}] += n
		}
		room[group] += n
		members[group], most = append(members[group], at), max(most, room[group])
	}
	hosts := bitset{}
	for group, n := range room {
		if n == most {
			for _, at := range members[group] {
				hosts.set(at, true)
			}
		}
	}
	return hosts
}

// roomOn returns how many replicas, up to wanted, a host's resources and ports allow.
func (c *checker) roomOn(at slot, wanted int) int {
	if len(c.w.Spec.Ports) > 0 {
		wanted = min(wanted, 1)
	}
	for _, n := range c.needs {
		wanted = int(min(int64(wanted), n.free[at]/n.Millis))
	}
	return wanted
}
