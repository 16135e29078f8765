// Package move makes the planned moves: those of a replica that could have stayed where it is. Drains,
// rebalancing and moves that are asked for all stop replicas through the one gate in gate.go.
package move

import (
	"fmt"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/scheduler/rank"
	"github.com/berth/berth/internal/scheduler/rule"
	"github.com/berth/berth/internal/scheduler/txn"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// maxHandoverRetries bounds the further hosts that a move or a rebalancing tries. A drain never gives up.
const maxHandoverRetries = 3

// Memory is what planned moves keep from one revision to the next. The zero Memory is a new leader's.
type Memory struct {
	// firstRevisionAt is when this leader began, which a handover's deadline allows for.
	firstRevisionAt int64
	// drainCursors has, for each workload whose drain ran out of budget, the last placement that it tried.
	drainCursors map[string]uint64
}

// Mover makes planned moves within one revision.
type Mover struct {
	tx     *txn.Txn
	memory *Memory
	// drainCursors take effect on Commit. Zero forgets one.
	drainCursors map[string]uint64
	stuck        stuckSets
}

// New returns the Mover of a revision.
func New(tx *txn.Txn, memory *Memory) *Mover {
	if memory.firstRevisionAt == 0 {
		memory.firstRevisionAt = tx.Now
	}
	return &Mover{tx: tx, memory: memory}
}

// request is a planned move that is asked for. One with the cause Rebalanced is made only for the better.
type request struct {
	why     txn.Reason
	to      fleet.Bitset // the hosts that the replica may go to, or nil for any
	retries int
	// limit, if not zero, bounds the replicas that move. limited is set if that kept a linked set back.
	limit   int
	limited bool
}

func (r *request) rebalances() bool { return r.why.Cause == state.Rebalanced }

// Move shifts a replica to a host, or with no name, to the best other. It returns what blocks that, if anything.
func (m *Mover) Move(p *state.Placement, to string) *api.Blocker {
	req := &request{why: txn.Reason{Message: "it was asked to move"}, retries: maxHandoverRetries}
	if to != "" {
		liftBackoff(m.tx, p.Workload, to)
		req.retries = 0
		req.to.Set(m.tx.Fleet.Slot(to), true)
	}
	if b := m.relocate(p, req); b.blocks() {
		return new(m.explain(p, b, to))
	}
	return nil
}

// relocate moves a replica, with the replicas that are linked to it, or else leaves it where it is. A drain
// may then have moved some of its dependents ahead.
func (m *Mover) relocate(p *state.Placement, req *request) blocker {
	b, dependents := m.moveAlone(p, req)
	if b.code != api.BlockerNoFit || len(dependents) == 0 && !HasHardNearRule(m.workloadOf(p)) {
		return b
	}
	if first := m.handOverDependent(dependents, req); first != nil {
		return linkedTo(first, "is to be handed over first")
	}
	if req.why.Cause == state.Drained && m.hasHandover(p) {
		m.moveSurplusDependents(dependents)
	}
	// Its neighbours are disturbed only if taking its dependents along is not enough.
	b = m.moveLinked(p, req, false)
	if b.blocks() {
		if wider := m.moveLinked(p, req, true); !wider.blocks() || b.linked == nil {
			b = wider
		}
	}
	if b.blocks() && req.why.Cause == state.Drained {
		m.stuck.add(m.workloadOf(p), p)
	}
	return b
}

// moveAlone moves a replica that can go by itself. If it cannot, it also returns the placements that need it.
func (m *Mover) moveAlone(p *state.Placement, req *request) (blocker, []link) {
	tx, w, from := m.tx, m.workloadOf(p), m.tx.Fleet.Slot(p.Host)
	point := tx.Savepoint()
	why := new(req.why)
	if b := m.stop(p, asked, why); b.blocks() {
		return b, nil
	}
	dependents := m.dependentsOf(p)
	c := tx.Rules.For(w)
	sc, hosts := rank.NewScorer(c), m.destinations(c, p, req)
	for i, d := range dependents {
		if i == 0 || d.by != dependents[i-1].by {
			hosts.Intersect(tx.Fleet.Labels.SameDomain(d.by, from))
		}
	}
	to, found := sc.BestAmong(hosts)
	if !found || req.rebalances() && !sc.Improves(from, to) {
		tx.RollbackTo(point)
		return blocker{code: api.BlockerNoFit}, dependents
	}
	if tx.OnChoice != nil && len(dependents) == 0 && req.to == nil && !req.rebalances() && !sc.PlacesFirstOfTogether() {
		tx.OnChoice(w, tx.Fleet.Host(to).Name, p.Host)
	}
	if m.hasHandover(p) && !c.Splits(from, to) {
		m.startHandover(p, to, why, req.retries, state.Joint{})
	} else {
		m.stopFirst(p, to, why, "a second copy would break the rule that keeps the workload together")
	}
	return blocker{}, nil
}

// hasHandover reports whether a placement's successor should start before it stops.
func (m *Mover) hasHandover(p *state.Placement) bool {
	return m.workloadOf(p).Spec.Handover > 0 && !p.Unreachable
}

// stopFirst gives a stopped placement its successor at once. If it should have been handed over, its event
// and a warning say what prevented that.
func (m *Mover) stopFirst(p *state.Placement, to fleet.Slot, why *txn.Reason, obstacle string) {
	tx, w := m.tx, m.workloadOf(p)
	if m.hasHandover(p) {
		why.Message += "; it stops first, with no handover, since " + obstacle
		tx.Todo.Warnings.Push(fmt.Sprintf("%s on %s stops first, with no handover, since %s", replicaName(p), p.Host, obstacle))
	}
	tx.Replace(w, p, to)
	tx.NoteDeparture(w, tx.State().Host(p.Host))
	tx.Todo.Arrived.Push(w)
}

// moveSurplusDependents moves ahead, for a drain, all but one of each workload's dependents on draining hosts,
// if they have another neighbour to go to. A joint handover takes only one replica of a workload.
func (m *Mover) moveSurplusDependents(dependents []link) {
	kept := map[string]bool{}
	for _, d := range dependents {
		if kept[d.Workload] && m.tx.State().Placement(d.ID) == d.Placement && m.isDraining(d.Host) {
			m.moveAlone(d.Placement, drainRequest(d.Host))
		}
		kept[d.Workload] = true
	}
}

// handOverDependent returns a dependent that a drain is handing over by itself, and so need not take along.
func (m *Mover) handOverDependent(dependents []link, req *request) *state.Placement {
	if req.why.Cause != state.Drained {
		return nil
	}
	var last *state.Workload
	for _, d := range dependents {
		w := m.workloadOf(d.Placement)
		if w == last || w.Spec.Handover == 0 || m.gate(d.Placement, takenAlong, req.why.Cause).blocks() || !m.isDraining(d.Host) {
			continue
		}
		last = w
		if b, _ := m.moveAlone(d.Placement, drainRequest(d.Host)); b.code != api.BlockerNoFit {
			return d.Placement
		}
	}
	return nil
}

// destinations returns the hosts that a request lets a stopped placement go to.
func (m *Mover) destinations(c *rule.Checker, p *state.Placement, req *request) fleet.Bitset {
	hosts, from := c.Candidates(nil), m.tx.Fleet.Slot(p.Host)
	hosts.Set(from, false)
	if req.to != nil {
		hosts.Intersect(req.to)
	}
	if req.rebalances() {
		c.ProtectOthers(hosts, from)
	}
	m.tx.Budget.CountPass()
	return hosts
}

func (m *Mover) workloadOf(p *state.Placement) *state.Workload {
	return m.tx.State().Workload(p.Workload)
}

// HasHardNearRule reports whether a rule of a workload can link its replicas to others.
func HasHardNearRule(w *state.Workload) bool {
	return slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return r.Kind == spec.NearRule && r.Hard() })
}
