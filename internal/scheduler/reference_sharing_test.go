package scheduler_test

import (
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// This is the reference for skew, holds, quotas and groups.

// admits checks the rules that look at the host alone.
func admits(w *state.Workload, h *state.Host) bool {
	_, stopsItself := h.Visible.Get("berth/self-stop")
	return h.Open() && spec.Admits(h.InForce.RequireAny, w.Visible) && untolerated(w, h, spec.NoExecute)+untolerated(w, h, spec.NoSchedule) == 0 &&
		(stopsItself || w.Spec.StopIfCutOff == 0) &&
		!slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return r.Kind == spec.HostRule && r.Hard() && !r.Matches(h.Visible) })
}

func (r reference) isEven(w *state.Workload, h *state.Host, rule spec.Rule, counted func(*state.Workload) bool) bool {
	staying, counts := r.only(func(p *state.Placement) bool { return p.Handover == nil || p.Starting() }), map[string]int{}
	isCounted := func(other *state.Host) bool { return admits(w, other) }
	if rule.Among != nil {
		isCounted = func(other *state.Host) bool {
			return rule.Among.Matches(other.Visible, false) && (!rule.AmongTolerated || untolerated(w, other, spec.NoExecute)+untolerated(w, other, spec.NoSchedule) == 0)
		}
		staying = staying.only(func(p *state.Placement) bool { return isCounted(r.st.Host(p.Host)) })
	}
	for other := range r.st.Hosts() {
		if value, labelled := other.Domain(rule.By); labelled && isCounted(other) {
			counts[value] = staying.count(other, rule.By, counted)
		}
	}
	floor, here := -1, staying.count(h, rule.By, counted)
	for _, n := range counts {
		if floor < 0 || n < floor {
			floor = n
		}
	}
	if len(counts) < max(1, rule.MinDomains) {
		floor = 0
	}
	if counted(w) {
		here++
	}
	return inDomain(h, rule.By) && here-floor <= rule.MaxSkew
}

func (r reference) withinSkew(w *state.Workload, h *state.Host) bool {
	return !slices.ContainsFunc(w.Spec.Rules, func(rule spec.Rule) bool { return rule.Kind == spec.SpreadRule && rule.Hard() && !r.meets(w, h, rule) }) &&
		!slices.ContainsFunc(w.Spec.MaxSkew, func(c spec.Cap) bool { return !r.isEven(w, h, spec.Rule{By: c.By, MaxSkew: c.Limit}, is(w)) })
}

func joins(w *state.Workload, rule spec.Rule) bool { return rule.OrFirst && rule.Matches(w.Visible) }

// mayJoin checks the hard rules with orFirst that pick their own workload.
func (r reference) mayJoin(w *state.Workload, h *state.Host) bool {
	first, met := true, true
	for _, rule := range w.Spec.Rules {
		if !rule.Hard() || !joins(w, rule) {
			continue
		}
		if !inDomain(h, rule.By) {
			return false
		}
		met = met && r.meets(w, h, rule)
		first = first && !slices.ContainsFunc(r.placed, func(p *state.Placement) bool {
			return rule.Matches(r.workloadOf(p).Visible) && inDomain(r.st.Host(p.Host), rule.By)
		})
	}
	return first || met
}

func needs(w, neighbour *state.Workload) bool {
	return slices.ContainsFunc(w.Spec.Rules, func(rule spec.Rule) bool {
		return rule.Kind == spec.NearRule && rule.Hard() && rule.Matches(neighbour.Visible)
	})
}

func (r reference) isHeldAgainst(w *state.Workload, h *state.Host) bool {
	return h.Hold != nil && h.Hold.Priority > w.Spec.Priority && !needs(r.st.Workload(h.Hold.Workload), w)
}

// charged sums a team's placements. A replica in a handover counts once, at the larger of its sizes.
func (r reference) charged(team string) (used map[string]int64, replicas int) {
	type replica struct {
		workload string
		number   int
	}
	sizes := map[replica]map[string]int64{}
	for _, p := range r.placed {
		w, key := r.workloadOf(p), replica{p.Workload, p.Replica}
		if w.Spec.Team != team {
			continue
		}
		if sizes[key] == nil {
			sizes[key] = map[string]int64{}
		}
		for _, need := range w.Spec.Resources {
			sizes[key][need.Name] = max(sizes[key][need.Name], need.Millis)
		}
	}
	used = map[string]int64{}
	for _, size := range sizes {
		for name, millis := range size {
			used[name] += millis
		}
	}
	return used, len(sizes)
}

func (r reference) quotaAllows(team string, more spec.Resources, moreReplicas int) bool {
	t := r.st.Team(team)
	if t == nil {
		return true
	}
	used, replicas := r.charged(team)
	if more = t.Spec.Quota.Named(more); t.Spec.Quota.PoolsGPUs() {
		used[spec.NvidiaGPU] += used[spec.GPU]
	}
	return (moreReplicas == 0 || t.Spec.MaxReplicas == nil || replicas+moreReplicas <= *t.Spec.MaxReplicas) &&
		!slices.ContainsFunc(t.Spec.Quota, func(limit spec.Resource) bool {
			return more.Get(limit.Name) > 0 && used[limit.Name]+more.Get(limit.Name) > limit.Millis
		})
}

// inGroup returns the placements of a workload's group.
func (r reference) inGroup(w *state.Workload) []*state.Placement {
	return r.only(func(p *state.Placement) bool { return r.workloadOf(p).GroupID() == w.GroupID() }).placed
}

func (r reference) waitsWhole(w *state.Workload) bool {
	return w.Spec.Group != nil && len(r.inGroup(w)) == 0
}

// mayAdd reports whether one more replica of a workload may be placed by itself.
func (r reference) mayAdd(w *state.Workload) bool {
	return !r.waitsWhole(w) && r.quotaAllows(w.Spec.Team, w.At(w.Current()).Spec.Resources, 1)
}

func mayBeVictim(victim, taker *state.Workload) bool {
	return victim.Spec.Priority < taker.Spec.Priority && !victim.Spec.PerHost && !victim.Pinned()
}
