package scheduler

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// checker is one workload's rules, bound to the fleet's columns and the live tallies. It is the
// only place where the scheduler decides whether a rule holds.
type checker struct {
	s *Scheduler
	w *state.Workload

	hostRules, softHostRules []hostRule
	relations, softRelations []relation
	caps                     []limit
	needs                    []need
	onHost                   *tally
	backedOff                bitset
	handingOver              []slot // the hosts of its handover, if one is in flight

	failures []failure                     // reused from one check to the next
	blockers map[conflict]*state.Placement // spares an explanation a search for each host
}

type hostRule struct {
	rule  spec.Rule
	hosts bitset
}

type limit struct {
	spec.Cap
	own *tally
}

type need struct {
	spec.Resource
	free []int64
}

// failure is one rule that a host fails. index picks the taint, rule, cap, port or need.
type failure struct {
	code  api.Obstacle
	index int
}

// standing says how the replica being checked relates to the host.
type standing struct {
	isNew    bool   // admission applies
	id       uint64 // if not zero, it is this placement, and is already counted
	unpaired bool   // it has been lifted out of a handover, whose other half is its own replica
}

var newcomer = standing{isNew: true}

// returning is for a placement that was on the host when the revision began, and has been lifted off.
func returning(p *state.Placement) standing { return standing{unpaired: p.Handover != nil} }

func resident(p *state.Placement) standing { return standing{id: p.ID} }

// copies counts the workload's placements in a host's domain that do not count against a replica
// there: the replica itself, and the second half of a handover.
func (c *checker) copies(by *column, at slot, as standing) (n int) {
	for _, half := range c.handingOver {
		if by.domainOf(half) == by.domainOf(at) {
			n++
		}
	}
	if n > 0 && !as.unpaired {
		n--
	}
	if as.id != 0 {
		n++
	}
	return n
}

// checker returns the workload's checker, which is good until another is asked for or a host or
// workload is edited.
func (s *Scheduler) checker(w *state.Workload) *checker {
	if s.current != nil && s.current.w == w {
		return s.current
	}
	s.trimCaches()
	c := &checker{s: s, w: w, onHost: s.ownTally(w, spec.ByHost), backedOff: s.fleet.backedOff(w)}
	leaving, starting := s.pair(w.Name)
	for _, p := range []*state.Placement{leaving, starting} {
		if p != nil {
			c.handingOver = append(c.handingOver, s.fleet.slots[p.Host])
		}
	}
	for _, rule := range w.Spec.Rules {
		switch {
		case rule.Kind != spec.HostRule:
		case rule.Hard():
			c.hostRules = append(c.hostRules, hostRule{rule, s.fleet.matching(rule)})
		default:
			c.softHostRules = append(c.softHostRules, hostRule{rule, s.fleet.matching(rule)})
		}
	}
	for _, r := range s.relationsOf(w) {
		if r.rule.Hard() {
			c.relations = append(c.relations, r)
		} else {
			c.softRelations = append(c.softRelations, r)
		}
	}
	if w.Spec.PerHost {
		c.caps = append(c.caps, limit{spec.Cap{By: spec.ByHost, Limit: 1}, c.onHost})
	}
	for _, maxPer := range w.Spec.MaxPer {
		c.caps = append(c.caps, limit{maxPer, s.ownTally(w, maxPer.By)})
	}
	for _, resource := range w.Spec.Resources {
		if resource.Millis > 0 {
			c.needs = append(c.needs, need{resource, s.fleet.freeColumn(resource.Name)})
		}
	}
	s.current = c
	return c
}

func (c *checker) fits(at slot) bool { return len(c.check(at, newcomer)) == 0 }

// check returns every rule that a replica on a host would fail. The next call overwrites the result.
func (c *checker) check(at slot, as standing) []failure {
	c.failures = c.failures[:0]
	c.checkHost(at, as)
	if as.isNew && c.backedOff.has(at) {
		c.fail(api.ObstacleBackedOff, 0)
	}
	self := 0
	if as.id != 0 {
		self = 1
	}
	for i := range c.relations {
		if r := &c.relations[i]; !r.holds(at, c.copies(r.others.column, at, as)) || as.isNew && r.holdsOnlyForNow(at) {
			c.fail(r.obstacle(), i)
		}
	}
	for i := range c.caps {
		own := c.caps[i].own
		if d := own.column.domainOf(at); d == noDomain || own.in(d)-c.copies(own.column, at, as) >= c.caps[i].Limit {
			c.fail(api.ObstacleMaxPer, i)
		}
	}
	for i, port := range c.w.Spec.Ports {
		if c.holderOf(port, at, as.id) != nil {
			c.fail(api.ObstaclePort, i)
		}
	}
	for i := range c.needs {
		if n := &c.needs[i]; n.free[at] < n.Millis*int64(1-self) {
			c.fail(api.ObstacleResources, i)
		}
	}
	return c.failures
}

func (c *checker) fail(code api.Obstacle, index int) {
	c.failures = append(c.failures, failure{code, index})
}

// checkHost checks the rules that depend on the host alone, and on nothing placed.
func (c *checker) checkHost(at slot, as standing) {
	f := c.s.fleet
	if as.isNew && !f.open.has(at) {
		if liveness := f.hosts[at].Liveness(); liveness != state.Ready {
			c.fail(api.ObstacleNotReady, int(liveness))
		}
		if availability := f.hosts[at].Availability; availability != state.Active {
			c.fail(api.ObstacleCordoned, int(availability))
		}
	}
	if f.guarded.has(at) {
		inForce := &f.hosts[at].InForce
		if !spec.Admits(inForce.RequireAny, c.w.Visible) {
			c.fail(api.ObstacleRequireAny, 0)
		}
		for i, taint := range inForce.Taints {
			if (taint.Effect == spec.NoExecute || taint.Effect == spec.NoSchedule && as.isNew) && !c.w.Spec.Tolerates(taint) {
				c.fail(api.ObstacleTaint, i)
			}
		}
	}
	for i := range c.hostRules {
		if !c.hostRules[i].hosts.has(at) {
			c.fail(api.ObstacleHostRule, i)
		}
	}
}

// welcomes reports whether a host, leaving aside what is placed, would take a new replica.
func (c *checker) welcomes(at slot) bool {
	c.failures = c.failures[:0]
	c.checkHost(at, newcomer)
	return len(c.failures) == 0
}

// owedReplica reports whether a per-host workload has a pending replica for a host.
func (c *checker) owedReplica(at slot) bool { return c.onHost.around(at) == 0 && c.welcomes(at) }

// candidates returns a quick superset of the hosts that fit.
func (c *checker) candidates() bitset { return c.candidatesIn(nil) }

// candidatesIn is candidates in memory that the caller has to spare.
func (c *checker) candidatesIn(spare bitset) bitset {
	hosts := spare[:0]
	hosts = append(hosts, c.s.fleet.open...)
	for _, r := range c.hostRules {
		hosts.intersect(r.hosts)
	}
	return hosts
}

// boundColumns returns the labels in whose domains the workload's own replicas bind each other.
func (c *checker) boundColumns() (columns []*column) {
	for _, l := range c.caps {
		columns = append(columns, l.own.column)
	}
	for _, r := range c.relations {
		if r.own != nil {
			columns = append(columns, r.own.column)
		}
	}
	return slices.DeleteFunc(columns, func(byLabel *column) bool { return byLabel == nil })
}

// holderOf returns a placement other than self that reserves a port on a host, or nil.
func (c *checker) holderOf(port spec.Port, at slot, self uint64) *state.PortHolder {
	holders := c.s.fleet.ports[at]
	for i := range holders {
		if holders[i].ID != self && slices.ContainsFunc(holders[i].Ports, port.Clashes) {
			return &holders[i]
		}
	}
	return nil
}

func (r *relation) obstacle() api.Obstacle {
	if r.rule.Kind == spec.NearRule {
		return api.ObstacleNear
	}
	return api.ObstacleApart
}

// lacksNeighbour reports whether a failure is one that a placement arriving later could cure.
func (c *checker) lacksNeighbour(f failure) bool {
	return f.code == api.ObstacleNear && c.relations[f.index].kind == near
}
