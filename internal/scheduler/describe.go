package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// predicate says what is wrong with a host, in words that suit every host that fails the same way.
// It starts with one of the verbs in plurals.
func (c *checker) predicate(at slot, f failure) string {
	h := c.s.fleet.hosts[at]
	switch f.code {
	case api.ObstacleNotReady:
		return map[state.Liveness]string{state.NoAgent: "has no agent yet", state.Suspect: "is suspect", state.Lost: "is lost"}[h.Liveness()]
	case api.ObstacleCordoned:
		return map[state.Availability]string{state.Cordoned: "is cordoned", state.Draining: "is draining"}[h.Availability]
	case api.ObstacleBackedOff:
		return "is backed off, since a placement of this workload failed there"
	case api.ObstacleRequireAny:
		return "admits only " + spec.Abridge(strings.Join(spec.Strings(h.InForce.RequireAny), " or "))
	case api.ObstacleTaint:
		return fmt.Sprintf("has the taint %s, which is not tolerated", spec.Abridge(h.InForce.Taints[f.index].String()))
	case api.ObstacleHostRule:
		return fmt.Sprintf("fails the rule %s", c.hostRules[f.index].rule.Brief())
	case api.ObstacleMaxPer:
		return c.capPredicate(at, f)
	case api.ObstaclePort:
		return fmt.Sprintf("has port %s taken", c.w.Spec.Ports[f.index])
	case api.ObstacleResources:
		return "is short of " + c.needs[f.index].Name
	default:
		return c.relationPredicate(at, f)
	}
}

var plurals = map[string]string{"has": "have", "is": "are", "admits": "admit", "fails": "fail", "lacks": "lack", "meets": "meet"}

// unlabelled reports whether a host fails a rule for want of the label that it names.
func (c *checker) unlabelled(at slot, f failure) bool {
	switch f.code {
	case api.ObstacleMaxPer:
		return c.caps[f.index].own.column.domainOf(at) == noDomain
	case api.ObstacleNear, api.ObstacleApart:
		return c.relations[f.index].others.column.domainOf(at) == noDomain
	default:
		return false
	}
}

func (c *checker) capPredicate(at slot, f failure) string {
	switch l := c.caps[f.index]; {
	case c.w.Spec.PerHost && f.index == 0:
		return "has a replica already"
	case c.unlabelled(at, f):
		return fmt.Sprintf("lacks the label %s, which maxPer names", l.By)
	default:
		return fmt.Sprintf("has reached maxPer %s: %d", l.By, l.Limit)
	}
}

func (c *checker) relationPredicate(at slot, f failure) string {
	switch r := c.relations[f.index]; {
	case c.unlabelled(at, f):
		return fmt.Sprintf("lacks the label %s, which the rule %s names", r.rule.By, r.rule.Brief())
	case r.kind == near:
		return fmt.Sprintf("has no neighbour for the rule %s", r.rule.Brief())
	case r.kind == together:
		return fmt.Sprintf("is away from the other replicas, against the rule %s", r.rule.Brief())
	case r.kind == apart:
		return fmt.Sprintf("is barred by the rule %s", r.rule.Brief())
	default:
		return fmt.Sprintf("is barred by another workload's rule %s", r.rule.Brief())
	}
}

// particular says who or what is in the way on one host. It may be empty.
func (c *checker) particular(at slot, f failure) string {
	switch f.code {
	case api.ObstaclePort:
		holder := c.holderOf(c.w.Spec.Ports[f.index], at, 0)
		return fmt.Sprintf("%s holds it with placement %d", holder.Workload, holder.ID)
	case api.ObstacleResources:
		n := c.needs[f.index]
		return fmt.Sprintf("needs %s, %s free", spec.FormatQuantity(n.Name, n.Millis), spec.FormatQuantity(n.Name, max(0, n.free[at])))
	case api.ObstacleApart:
		return c.blocker(at, &c.relations[f.index])
	case api.ObstacleBackedOff:
		i := slices.IndexFunc(c.w.Backoffs, func(b state.Backoff) bool { return b.Host == c.s.fleet.hosts[at].Name })
		return "until " + instant(c.w.Backoffs[i].Until)
	case api.ObstacleNear:
		if r := &c.relations[f.index]; r.kind == near && r.holds(at, 0) {
			return "its neighbour is in a handover"
		}
		return ""
	default:
		return ""
	}
}

// blocker names a placement that an apart rule keeps the workload away from.
func (c *checker) blocker(at slot, r *relation) string {
	over := conflict{r.others.id, r.others.column.domainOf(at)}
	if c.blockers == nil {
		c.blockers = map[conflict]*state.Placement{}
	}
	p := c.blockers[over]
	if p == nil || c.s.st.Placement(p.ID) != p {
		p = nil
		for other := range c.s.residents(r.others, over.in) {
			if r.kind == apart || other.Workload != c.w.Name {
				p = other
				break
			}
		}
	}
	if c.blockers[over] = p; p == nil {
		return ""
	}
	return fmt.Sprintf("%s is on %s", p.Workload, p.Host)
}

func (c *checker) describe(at slot, f failure) string {
	return c.s.fleet.hosts[at].Name + " " + withParticular(c.predicate(at, f), c.particular(at, f))
}

func instant(unixMillis int64) string { return time.UnixMilli(unixMillis).UTC().Format(time.RFC3339) }

func withParticular(text, particular string) string {
	if particular == "" {
		return text
	}
	return text + " (" + particular + ")"
}

func (c *checker) brokenRule(at slot, f failure) note {
	return note{cause: state.RuleBroken, message: c.describe(at, f)}
}

// maxCycleSearch bounds the workloads looked at in search of a cycle.
const maxCycleSearch = 256

// cycle describes the workloads that wait for each other through a near rule of w, if they do.
func (s *Scheduler) cycle(w *state.Workload, rule spec.Rule) string {
	visited := map[string]bool{}
	var search func(spec.Rule) []string
	search = func(rule spec.Rule) []string {
		for next := range s.st.Matching(rule) {
			if next.Name == w.Name {
				return []string{w.Name}
			}
			if visited[next.Name] {
				continue
			}
			if visited[next.Name] = true; len(visited) > maxCycleSearch || s.st.Progress(next.Name).Placed > 0 {
				return nil
			}
			for _, r := range next.Spec.Rules {
				if next.NeedsNeighbour(r) {
					if path := search(r); path != nil {
						return slices.Insert(path, 0, next.Name)
					}
				}
			}
		}
		return nil
	}
	if path := search(rule); path != nil {
		return "a cycle: " + w.Name + " waits for " + strings.Join(path, ", which waits for ")
	}
	return ""
}
