package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// maxReasonsPerCode bounds a list of reasons in a fleet where every host has a gate of its own.
const maxReasonsPerCode = 8

// Pending returns how many of a workload's replicas have no host.
func (s *Scheduler) Pending(w *state.Workload) (pending int) {
	if !w.Spec.PerHost {
		return w.Spec.Replicas - s.st.Progress(w.Name).Placed
	}
	c := s.checker(w)
	for at := range c.candidates().all() {
		if c.owedReplica(at) {
			pending++
		}
	}
	return pending
}

// objection is a way of failing that many hosts can share.
type objection struct {
	failure
	unlabelled bool
	guard      string // the gate or taint
}

type objectors struct {
	objection
	hosts   int
	example slot // the first by name, or the one with most of a resource
}

// Reasons says why the hosts cannot take another replica, largest count first. Each host counts
// under the first rule it fails. For a per-host workload only hosts that are owed a replica count,
// unless there are none.
func (s *Scheduler) Reasons(w *state.Workload) []api.Reason {
	if s.st.HostCount() == 0 {
		return []api.Reason{{Code: api.ObstacleNotReady, Message: "there are no hosts"}}
	}
	c := s.checker(w)
	groups := c.objections(w.Spec.PerHost && s.Pending(w) > 0)
	reasons := []api.Reason{}
	listed, unlisted := map[api.Obstacle]int{}, map[api.Obstacle]int{}
	for _, g := range groups {
		if listed[g.code]++; listed[g.code] > maxReasonsPerCode {
			unlisted[g.code] += g.hosts
		} else {
			reasons = append(reasons, c.reason(g))
		}
	}
	for code, hosts := range unlisted {
		reasons = append(reasons, api.Reason{Code: code, Hosts: hosts, Message: countHosts(hosts, "has other obstacles of this kind")})
	}
	slices.SortStableFunc(reasons, func(a, b api.Reason) int { return cmp.Or(b.Hosts-a.Hosts, cmp.Compare(a.Code, b.Code)) })
	return reasons
}

func (c *checker) objections(owedOnly bool) []*objectors {
	var groups []*objectors
	byObjection, ranks := map[objection]*objectors{}, c.s.fleet.rankColumn()
	for at := range c.s.fleet.present.all() {
		if owedOnly && !c.owedReplica(at) || c.fits(at) {
			continue
		}
		o := objection{failure: c.failures[0], unlabelled: c.unlabelled(at, c.failures[0])}
		if o.code == api.ObstacleRequireAny || o.code == api.ObstacleTaint {
			o.guard, o.index = c.predicate(at, o.failure), 0
		}
		g := byObjection[o]
		if g == nil {
			g = &objectors{objection: o, example: at}
			byObjection[o], groups = g, append(groups, g)
		}
		g.hosts++
		roomier := 0
		if o.code == api.ObstacleResources {
			roomier = cmp.Compare(c.needs[o.index].free[at], c.needs[o.index].free[g.example])
		}
		if roomier > 0 || roomier == 0 && ranks[at] < ranks[g.example] {
			g.example = at
		}
	}
	slices.SortFunc(groups, func(a, b *objectors) int { return cmp.Or(b.hosts-a.hosts, int(ranks[a.example]-ranks[b.example])) })
	return groups
}

func (c *checker) reason(g *objectors) api.Reason {
	if g.guard != "" {
		return api.Reason{Code: g.code, Hosts: g.hosts, Message: countHosts(g.hosts, g.guard)}
	}
	particular, host := c.particular(g.example, g.failure), c.s.fleet.hosts[g.example].Name
	switch {
	case g.code == api.ObstacleResources:
		n := c.needs[g.index]
		particular = fmt.Sprintf("needs %s, most free is %s on %s",
			spec.FormatQuantity(n.Name, n.Millis), spec.FormatQuantity(n.Name, n.free[g.example]), host)
	case g.code == api.ObstaclePort, g.code == api.ObstacleBackedOff, g.code == api.ObstacleNear && particular != "":
		particular = "on " + host + ", " + particular
	case c.lacksNeighbour(g.failure) && !g.unlabelled && c.relations[g.index].others.total == 0:
		particular = cmp.Or(c.s.cycle(c.w, c.relations[g.index].rule), "nothing that it selects is placed")
	}
	return api.Reason{Code: g.code, Hosts: g.hosts, Message: countHosts(g.hosts, withParticular(c.predicate(g.example, g.failure), particular))}
}

func countHosts(hosts int, predicate string) string {
	if hosts == 1 {
		return "1 host " + predicate
	}
	verb, rest, _ := strings.Cut(predicate, " ")
	return fmt.Sprintf("%d hosts %s %s", hosts, plurals[verb], rest)
}

// Explain says how every host would treat one more replica: those that fit, best first, and then
// the others by name.
func (s *Scheduler) Explain(w *state.Workload) []api.Verdict {
	sc := s.checker(w).scorer()
	var fitting []candidate
	var refusing []api.Verdict
	for h := range s.st.Hosts() {
		at := s.fleet.slots[h.Name]
		if sc.fits(at) {
			fitting = append(fitting, sc.candidate(at))
			continue
		}
		verdict := api.Verdict{Host: h.Name}
		for _, f := range sc.failures {
			verdict.Failures = append(verdict.Failures, api.Failure{Code: f.code, Message: sc.describe(at, f)})
		}
		refusing = append(refusing, verdict)
	}
	slices.SortFunc(fitting, func(a, b candidate) int {
		return cmp.Or(compareBool(sc.roomiest.has(b.at), sc.roomiest.has(a.at)), sc.compare(&a, &b))
	})
	verdicts := make([]api.Verdict, 0, s.st.HostCount())
	for i, c := range fitting {
		load := s.fleet.load[c.at]
		score := &api.Score{SoftMissed: sc.missed(&c), Replicas: sc.onHost.around(c.at), Load: load.share(), Placements: load.placements()}
		for _, by := range w.Spec.SpreadBy {
			score.Spread = append(score.Spread, s.ownTally(w, by).around(c.at))
		}
		verdicts = append(verdicts, api.Verdict{Host: s.fleet.hosts[c.at].Name, Fits: true, Rank: i + 1, Score: score})
	}
	return append(verdicts, refusing...)
}
