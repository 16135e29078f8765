package move

import (
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// The search for a linked set's destination gives up after this many hosts, or this much work.
const (
	maxLinkedTries = 64
	maxLinkedWork  = 5000
)

// moveLinked moves a placement's whole linked set at once, or else changes nothing.
func (m *Mover) moveLinked(p *state.Placement, req *request, withNeighbours bool) blocker {
	point := m.tx.Savepoint()
	set, b := m.stopLinked(p, req, withNeighbours)
	if !b.blocks() {
		b = m.placeLinked(set, req)
	}
	if b.blocks() {
		m.tx.RollbackTo(point)
	}
	return b
}

// placeLinked finds hosts for a stopped set. It tries the best hosts for the first member in turn.
func (m *Mover) placeLinked(set linkedSet, req *request) blocker {
	tx, blocked := m.tx, linkedTo(set[1].Placement, noRoomForLinked)
	if req.limit > 0 && len(set) > req.limit {
		req.limited = true
		return blocked
	}
	var before penalties
	if req.rebalances() {
		before = m.penaltiesIfPutBack(set)
	}
	tx.Budget.Work += len(set)
	type domain struct {
		by string
		in fleet.Domain
	}
	hosts, failedIn := m.linkedDestinations(set, req), map[domain]bool{}
	for tries, limit := 0, tx.Budget.Work+maxLinkedWork; tries < maxLinkedTries && tx.Budget.Work < limit; tries++ {
		to, found := rank.NewScorer(m.memberRules(set, 0)).BestAmong(hosts)
		if !found {
			break
		}
		point := tx.Savepoint()
		placed, failed := m.placeMembers(set, to, req)
		if failed == nil && (!req.rebalances() || m.penaltiesOf(placed).improveOn(before)) {
			m.noteMoves(set, placed)
			return blocker{}
		}
		tx.RollbackTo(point)
		hosts.Set(to, false)
		if failed == nil {
			continue
		}
		blocked.linked = failed.Placement
		// A second failure in a domain is taken to speak for all its hosts.
		d := domain{failed.by, tx.Fleet.Labels.Column(failed.by).DomainOf(to)}
		if failed.follows == 0 && failedIn[d] {
			hosts.Subtract(tx.Fleet.Labels.SameDomain(failed.by, to))
		}
		failedIn[d] = true
	}
	return blocked
}

// memberRules returns a member's rules, less the near rules that the set itself can meet.
func (m *Mover) memberRules(set linkedSet, member int) *rule.Checker {
	m.tx.Budget.CountPass()
	c, _ := m.tx.Rules.Of(set[member].Placement)
	return c.AssumingNeighbours(func(near spec.Rule) bool { return set.meets(m.tx.State(), near) })
}

// linkedDestinations returns the hosts to try for the first member: those in domains where each
// workload that follows it could have a replica.
func (m *Mover) linkedDestinations(set linkedSet, req *request) fleet.Bitset {
	f := m.tx.Fleet
	hosts := m.destinations(m.memberRules(set, 0), set[0].Placement, req)
	for i, member := range set {
		if i == 0 || member.follows != 0 || i > 1 && set[i-1].Workload == member.Workload {
			continue
		}
		c, column := m.memberRules(set, i), f.Labels.Column(member.by)
		var domains fleet.Bitset
		domains.Set(column.DomainOf(f.Slot(member.Host)), true)
		for at := range c.Candidates(nil).All() {
			if d := column.DomainOf(at); !domains.Has(d) && c.Fits(at) {
				domains.Set(d, true)
			}
		}
		for at := range hosts.All() {
			hosts.Set(at, domains.Has(column.DomainOf(at)))
		}
	}
	return hosts
}

// placeMembers places the first member on a host, and each other in the domain of the one that it follows.
// A member that is there already keeps its placement. On failure it returns the member that did not fit.
func (m *Mover) placeMembers(set linkedSet, first fleet.Slot, req *request) (placed []*state.Placement, failed *link) {
	tx, f := m.tx, m.tx.Fleet
	placed = append(placed, tx.Succeed(m.workloadOf(set[0].Placement), set[0].Placement, first))
	for i := 1; i < len(set); i++ {
		member, c := &set[i], m.memberRules(set, i)
		from, hosts := f.Slot(member.Host), f.Labels.SameDomain(member.by, f.Slot(placed[member.follows].Host))
		if hosts.Has(from) && c.Passes(from, rule.Returning(member.Placement)) {
			tx.Add(member.Placement, nil)
			placed = append(placed, member.Placement)
			continue
		}
		to, found := rank.NewScorer(c).BestAmong(m.destinations(c, member.Placement, &request{why: req.why, to: hosts}))
		if !found {
			return nil, member
		}
		placed = append(placed, tx.Succeed(c.Workload, member.Placement, to))
	}
	for i, p := range placed {
		if !m.isLegal(p) {
			return nil, &set[max(i, 1)]
		}
	}
	return placed, nil
}

func (m *Mover) isLegal(p *state.Placement) bool {
	c, at := m.tx.Rules.Of(p)
	return c.Passes(at, rule.Placed(p))
}

func (m *Mover) noteMoves(set linkedSet, placed []*state.Placement) {
	for i, member := range set {
		if w := m.workloadOf(member.Placement); placed[i] != member.Placement {
			m.tx.NoteDeparture(w, m.tx.State().Host(member.Host))
			m.tx.Todo.Arrived.Push(w)
		}
	}
}
