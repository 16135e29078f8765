package scheduler_test

import (
	"math/big"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// reference is the rules as the manual states them, with no index and no cache. It takes hosts and
// workloads from a state, and has its own list of placements.
type reference struct {
	st     *state.State
	placed []*state.Placement
}

func referenceFor(st *state.State) reference { return reference{st, slices.Collect(st.Placements())} }

func (r reference) only(keep func(*state.Placement) bool) reference {
	return reference{r.st, slices.DeleteFunc(slices.Clone(r.placed), func(p *state.Placement) bool { return !keep(p) })}
}

// workloadOf returns a placement's workload at the placement's version.
func (r reference) workloadOf(p *state.Placement) *state.Workload {
	return r.st.Workload(p.Workload).At(p.Version)
}

// count returns the placements in h's domain whose workload is picked. Hosts without the label count as one group.
func (r reference) count(h *state.Host, by string, picked func(*state.Workload) bool) (n int) {
	value, labelled := h.Domain(by)
	for _, p := range r.placed {
		if v, ok := r.st.Host(p.Host).Domain(by); v == value && ok == labelled && picked(r.workloadOf(p)) {
			n++
		}
	}
	return n
}

// withoutCopiesIn leaves out the successors that share a domain with the placement that they take over from.
// On one host both count.
func (r reference) withoutCopiesIn(by string) reference {
	return r.only(func(p *state.Placement) bool {
		value, _ := r.st.Host(p.Host).Domain(by)
		return !p.Starting() || by == "host" || !slices.ContainsFunc(r.placed, func(q *state.Placement) bool {
			other, _ := r.st.Host(q.Host).Domain(by)
			return q != p && q.Workload == p.Workload && q.Replica == p.Replica && other == value
		})
	})
}

func is(w *state.Workload) func(*state.Workload) bool {
	return func(other *state.Workload) bool { return other.Name == w.Name }
}

func (r reference) replicas(w *state.Workload) int {
	return len(r.only(func(p *state.Placement) bool { return p.Workload == w.Name }).placed)
}

func inDomain(h *state.Host, by string) bool {
	_, ok := h.Domain(by)
	return ok
}

func (r reference) meets(w *state.Workload, h *state.Host, rule spec.Rule) bool {
	if rule.Kind == spec.HostRule {
		return rule.Matches(h.Visible)
	}
	if !inDomain(h, rule.By) {
		return rule.OrUnlabelled
	}
	if rule.Kind == spec.SpreadRule {
		return r.isEven(w, h, rule, func(other *state.Workload) bool { return rule.Matches(other.Visible) })
	}
	if w.Together(rule) && rule.Hard() {
		return r.count(h, rule.By, is(w)) == r.replicas(w)
	}
	if w.Together(rule) {
		return r.count(h, rule.By, is(w)) > 0
	}
	neighbours := r.count(h, rule.By, func(other *state.Workload) bool { return rule.Matches(other.Visible) })
	return (neighbours > 0) == (rule.Kind == spec.NearRule)
}

// repelling returns the distinct apart rules that other workloads in h's domains hold against w.
func (r reference) repelling(w *state.Workload, h *state.Host) (rules []spec.Rule) {
	for other := range r.st.Workloads() {
		for _, rule := range other.Spec.Rules {
			if other.Name != w.Name && rule.Kind == spec.ApartRule && rule.Matches(w.Visible) && inDomain(h, rule.By) &&
				r.count(h, rule.By, is(other)) > 0 && !slices.ContainsFunc(rules, rule.Equal) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

func untolerated(w *state.Workload, h *state.Host, effect spec.Effect) (n int) {
	for _, taint := range h.InForce.Taints {
		if taint.Effect == effect && !w.Spec.Tolerates(taint) {
			n++
		}
	}
	return n
}

// needsOn returns a workload's needs under a host's own names.
func needsOn(h *state.Host, w *state.Workload) spec.Resources {
	return h.InForce.Resources.Named(w.Spec.Resources)
}

func (r reference) used(h *state.Host, resource string) *big.Int {
	sum := new(big.Int)
	for _, p := range r.placed {
		if p.Host == h.Name {
			sum.Add(sum, big.NewInt(needsOn(h, r.workloadOf(p)).Get(resource)))
		}
	}
	return sum
}

func needsNeighbour(w *state.Workload, rule spec.Rule) bool {
	return rule.Hard() && rule.Kind == spec.NearRule && !rule.Matches(w.Visible)
}

func (r reference) hasNeighbours(w *state.Workload, h *state.Host) bool {
	return !slices.ContainsFunc(w.Spec.Rules, func(rule spec.Rule) bool { return needsNeighbour(w, rule) && !r.meets(w, h, rule) })
}

// hasLastingNeighbours wants neighbours that stay however their handovers end.
func (r reference) hasLastingNeighbours(w *state.Workload, h *state.Host) bool {
	return !slices.ContainsFunc(w.Spec.Rules, func(rule spec.Rule) bool {
		return needsNeighbour(w, rule) && !r.only(func(p *state.Placement) bool {
			value, _ := r.st.Host(p.Host).Domain(rule.By)
			return p.Handover == nil || slices.ContainsFunc(r.placed, func(q *state.Placement) bool {
				other, _ := r.st.Host(q.Host).Domain(rule.By)
				return q != p && q.Workload == p.Workload && q.Replica == p.Replica && q.Handover != nil && other == value
			})
		}).meets(w, h, rule)
	})
}

// hasRoom checks every hard rule but the need for a neighbour.
func (r reference) hasRoom(w *state.Workload, h *state.Host) bool {
	ok := spec.Admits(h.InForce.RequireAny, w.Visible) && untolerated(w, h, spec.NoExecute) == 0 &&
		!slices.ContainsFunc(r.repelling(w, h), spec.Rule.Hard) && (!w.Spec.PerHost || r.count(h, "host", is(w)) == 0)
	for _, rule := range w.Spec.Rules {
		ok = ok && (!rule.Hard() || needsNeighbour(w, rule) || rule.Kind == spec.SpreadRule || joins(w, rule) && inDomain(h, rule.By) || r.meets(w, h, rule))
	}
	for _, c := range w.Spec.MaxPer {
		ok = ok && inDomain(h, c.By) && r.withoutCopiesIn(c.By).count(h, c.By, is(w)) < c.Limit
	}
	ok = ok && len(needsOn(h, w)) == len(w.Spec.Resources) // a need for both names takes a host with both
	for _, need := range needsOn(h, w) {
		ok = ok && (need.Millis == 0 || r.used(h, need.Name).Cmp(big.NewInt(h.InForce.Resources.Get(need.Name)-need.Millis)) <= 0)
	}
	for _, set := range h.InForce.Devices {
		ok = ok && r.hasCards(needsOn(h, w).Get(set.Resource), h, set)
	}
	taken := r.portsTaken(h)
	for _, port := range w.Spec.Ports {
		ok = ok && !slices.ContainsFunc(taken, port.Clashes)
	}
	taken = append(taken, w.Spec.Ports...)
	free := 0
	for n := uint16(spec.LastAutoPort); n >= spec.FirstAutoPort && free < len(w.Spec.AutoPorts); n-- {
		if !slices.ContainsFunc(taken, spec.TCPPort(n).Clashes) {
			free++
		}
	}
	_, stopsItself := h.Visible.Get("berth/self-stop")
	return ok && free == len(w.Spec.AutoPorts) && (stopsItself || w.Spec.StopIfCutOff == 0)
}

// onCard sums the shares that placements have of one card.
func (r reference) onCard(h *state.Host, resource, id string) (used int64) {
	for _, p := range r.placed {
		if p.Host == h.Name && slices.Contains(p.Cards().Of(resource), id) {
			used += min(1000, needsOn(h, r.workloadOf(p)).Get(resource))
		}
	}
	return used
}

// cardsWithRoom returns the cards that could each take their share of a need.
func (r reference) cardsWithRoom(need int64, h *state.Host, set spec.DeviceSet) []string {
	return slices.DeleteFunc(slices.Clone(set.IDs), func(id string) bool { return r.onCard(h, set.Resource, id)+min(1000, need) > 1000 })
}

func (r reference) hasCards(need int64, h *state.Host, set spec.DeviceSet) bool {
	return (need < 1000 || need%1000 == 0) && int64(len(r.cardsWithRoom(need, h, set))) >= (need+999)/1000
}

func portsOf(p *state.Placement, fixed []spec.Port) []spec.Port {
	ports := slices.Clone(fixed)
	for _, port := range p.AutoPorts() {
		ports = append(ports, spec.TCPPort(port.Number))
	}
	return ports
}

func (r reference) portsTaken(h *state.Host) []spec.Port {
	taken := slices.Clone(h.InForce.Reserved())
	for _, p := range r.placed {
		if p.Host == h.Name {
			taken = append(taken, portsOf(p, r.workloadOf(p).Spec.Ports)...)
		}
	}
	return taken
}

func (r reference) fits(w *state.Workload, h *state.Host) bool {
	backedOff := slices.ContainsFunc(w.Backoffs, func(b state.Backoff) bool { return b.Host == h.Name && b.InForce() })
	return h.Open() && !backedOff && untolerated(w, h, spec.NoSchedule) == 0 && r.hasRoom(w, h) && r.hasLastingNeighbours(w, h) &&
		r.withinSkew(w, h) && r.mayJoin(w, h) && !r.isHeldAgainst(w, h)
}

// room places replicas, in name order, on the hosts that share all of h's domains under some keys.
func (r reference) room(w *state.Workload, h *state.Host, keys []string) (n int) {
	for other := range r.st.Hosts() {
		shares := !slices.ContainsFunc(keys, func(by string) bool {
			a, aOK := h.Domain(by)
			b, bOK := other.Domain(by)
			return !aOK || !bOK || a != b
		})
		for shares && (w.Spec.PerHost || n < w.Spec.Replicas) && r.fits(w, other) {
			grant := new(state.Grant)
			for _, set := range other.InForce.Devices {
				need := needsOn(other, w).Get(set.Resource)
				grant.Cards = append(grant.Cards, spec.DeviceSet{Resource: set.Resource, IDs: r.cardsWithRoom(need, other, set)[:(need+999)/1000]})
			}
			r.placed = append(slices.Clip(r.placed), &state.Placement{Workload: w.Name, Host: other.Name, Version: w.Version, Grant: grant})
			n++
		}
	}
	return n
}

func (r reference) isRoomiest(w *state.Workload, h *state.Host, keys []string) bool {
	room := r.room(w, h, keys)
	for other := range r.st.Hosts() {
		if r.room(w, other, keys) > room {
			return false
		}
	}
	return room > 0
}

func (r reference) load(h *state.Host) (share int) {
	for _, resource := range []string{"cpu", "memory", spec.GPU, spec.NvidiaGPU} {
		switch used, capacity := r.used(h, resource), big.NewInt(h.InForce.Resources.Get(resource)); {
		case used.Sign() == 0:
		case used.Cmp(capacity) >= 0: // fixed work can over-fill a host
			share = 1e6
		default:
			share = max(share, int(used.Div(used.Mul(used, big.NewInt(1e6)), capacity).Int64()))
		}
	}
	return share
}

// score is lower for the better host.
func (r reference) score(w *state.Workload, h *state.Host) []int {
	var together []string
	for _, rule := range w.Spec.Rules {
		if rule.Hard() && w.Together(rule) {
			together = append(together, rule.By)
		}
	}
	first, cramped := r.replicas(w) == 0, 0
	if first && together != nil && !r.isRoomiest(w, h, together) {
		cramped = 1
	}
	missed := untolerated(w, h, spec.PreferNoSchedule)
	for _, rule := range r.repelling(w, h) {
		missed += rule.Weight
	}
	for _, rule := range w.Spec.Rules {
		met := r.meets(w, h, rule)
		if first && w.Together(rule) {
			met = r.isRoomiest(w, h, append(slices.Clip(together), rule.By))
		}
		if !met {
			missed += rule.Weight
		}
	}
	score := []int{cramped, missed}
	staying := r.only(func(p *state.Placement) bool { return p.Version == 0 || p.Handover == nil || p.Starting() })
	for _, by := range w.Spec.SpreadBy {
		score = append(score, staying.count(h, by, is(w)))
	}
	all := r.count(h, "host", func(*state.Workload) bool { return true })
	if w.Spec.Pack {
		return append(score, -r.load(h), -all)
	}
	return append(score, staying.count(h, "host", is(w)), r.load(h), all)
}

// choose returns the best of all the hosts that fit, or "".
func (r reference) choose(w *state.Workload, except ...string) (best string) {
	var bestScore []int
	for h := range r.st.Hosts() {
		if r.fits(w, h) && !slices.Contains(except, h.Name) {
			if score := r.score(w, h); best == "" || slices.Compare(score, bestScore) < 0 {
				best, bestScore = h.Name, score
			}
		}
	}
	return best
}
