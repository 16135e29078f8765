// Package audit checks every hard rule of a state in the plainest way. It shares no code with the
// scheduler and uses none of the state's indexes, so that a mistake there cannot hide here.
package audit

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// resolved is a placement with its host and workload looked up.
type resolved struct {
	*state.Placement
	host     *state.Host
	workload *state.Workload
}

type domain struct{ by, value string }

type auditor struct {
	all        []resolved
	grouped    map[string]map[string][]resolved // by domain key, then value
	matches    map[match][]resolved
	violations []api.Violation
}

type match struct {
	rule   string
	domain domain
}

// Check returns the violations in a state. The result is never nil.
func Check(st *state.State) []api.Violation {
	a := auditor{grouped: map[string]map[string][]resolved{}, matches: map[match][]resolved{}, violations: []api.Violation{}}
	replicas := map[string][]resolved{}
	for p := range st.Placements() {
		r := resolved{p, st.Host(p.Host), st.Workload(p.Workload)}
		if r.host == nil || r.workload == nil {
			a.report(r, "its host or workload does not exist")
			continue
		}
		a.all = append(a.all, r)
		replicas[p.Workload] = append(replicas[p.Workload], r)
	}
	for h := range st.Hosts() {
		placements := a.in(domain{spec.ByHost, h.Name})
		a.checkResources(placements)
		a.checkPorts(placements)
	}
	for w := range st.Workloads() {
		a.checkCounts(w, replicas[w.Name])
		for _, r := range replicas[w.Name] {
			a.checkHost(r)
		}
		for _, rule := range w.Spec.Rules {
			if rule.Weight == 0 {
				a.checkRule(rule, replicas[w.Name])
			}
		}
	}
	return a.violations
}

func (a *auditor) report(r resolved, format string, args ...any) {
	a.violations = append(a.violations, api.Violation{
		Placement: r.ID, Workload: r.Workload, Host: r.Host, Message: fmt.Sprintf(format, args...),
	})
}

func (r resolved) domain(by string) (domain, bool) {
	value, ok := r.host.Domain(by)
	return domain{by, value}, ok
}

func (a *auditor) in(d domain) []resolved {
	if a.grouped[d.by] == nil {
		a.grouped[d.by] = map[string][]resolved{}
		for _, r := range a.all {
			if own, ok := r.domain(d.by); ok {
				a.grouped[d.by][own.value] = append(a.grouped[d.by][own.value], r)
			}
		}
	}
	return a.grouped[d.by][d.value]
}

// matching returns up to three placements in a domain that a rule's selector matches. A replica has at
// most two, during a handover, so three are enough to find one of another replica.
func (a *auditor) matching(rule spec.Rule, d domain) []resolved {
	key := match{rule.String(), d}
	found, known := a.matches[key]
	if !known {
		for _, r := range a.in(d) {
			if len(found) < 3 && rule.Matches(r.workload.Visible) {
				found = append(found, r)
			}
		}
		a.matches[key] = found
	}
	return found
}

func (a *auditor) checkResources(placements []resolved) {
	used := map[string]*big.Int{}
	for _, r := range placements {
		for _, need := range r.workload.Spec.Resources {
			if used[need.Name] == nil {
				used[need.Name] = new(big.Int)
			}
			sum := used[need.Name].Add(used[need.Name], big.NewInt(need.Millis))
			if need.Millis > 0 && sum.Cmp(big.NewInt(r.host.InForce.Resources.Get(need.Name))) > 0 {
				a.report(r, "the host has too little %s", need.Name)
			}
		}
	}
}

func (a *auditor) checkPorts(placements []resolved) {
	var taken []spec.Port
	for _, r := range placements {
		for _, p := range r.workload.Spec.Ports {
			for _, q := range taken {
				sameAddress := p.Address == "" || q.Address == "" || p.Address == q.Address
				if sameAddress && p.Protocol == q.Protocol && max(p.First, q.First) <= min(p.Last, q.Last) {
					a.report(r, "port %s is reserved twice", p)
				}
			}
		}
		taken = append(taken, r.workload.Spec.Ports...)
	}
}

func (a *auditor) checkCounts(w *state.Workload, replicas []resolved) {
	caps := w.Spec.MaxPer
	if w.Spec.PerHost {
		caps = append([]spec.Cap{{By: spec.ByHost, Limit: 1}}, caps...)
	}
	for _, c := range caps {
		numbers := map[domain]map[int]bool{}
		for _, r := range replicas {
			d, ok := r.domain(c.By)
			if numbers[d] == nil {
				numbers[d] = map[int]bool{}
			}
			numbers[d][r.Replica] = true
			if !ok || len(numbers[d]) > c.Limit {
				a.report(r, "maxPer %s: %d is broken", c.By, c.Limit)
			}
		}
	}
	numbers := map[int]bool{}
	var handingOver []resolved
	for _, r := range replicas {
		if r.Handover != nil {
			handingOver = append(handingOver, r)
			if r.Handover.Starting {
				continue
			}
		}
		if numbers[r.Replica] || !w.Spec.PerHost && len(numbers) >= w.Spec.Replicas {
			a.report(r, "replica %d is placed twice, or is one too many", r.Replica)
		}
		numbers[r.Replica] = true
	}
	a.checkHandover(handingOver)
}

func (a *auditor) checkHandover(parts []resolved) {
	if len(parts) == 0 {
		return
	}
	first, last := parts[0], parts[len(parts)-1]
	if len(parts) != 2 || first.Handover.Starting || !last.Handover.Starting || first.Replica != last.Replica || first.Host == last.Host {
		a.report(last, "a workload may have one handover, from one placement of a replica to one on another host")
	}
}

func (a *auditor) checkHost(r resolved) {
	gates := r.host.InForce.RequireAny
	opens := func(g spec.Gate) bool {
		return slices.ContainsFunc(r.workload.Visible, func(l spec.Label) bool {
			return strings.EqualFold(g.Key, l.Key) && (g.AnyValue || strings.EqualFold(g.Value, l.Value))
		})
	}
	if len(gates) > 0 && !slices.ContainsFunc(gates, opens) {
		a.report(r, "the host admits only %s", strings.Join(spec.Strings(gates), " or "))
	}
	for _, taint := range r.host.InForce.Taints {
		tolerates := func(t spec.Toleration) bool {
			return (t.Key == "*" || t.Key == taint.Key) && (t.AnyValue || t.Value == taint.Value) &&
				(t.Effect == "" || t.Effect == spec.NoExecute)
		}
		if taint.Effect == spec.NoExecute && !slices.ContainsFunc(r.workload.Spec.Tolerations, tolerates) {
			a.report(r, "the taint %s is not tolerated", taint)
		}
	}
}

// checkRule checks one workload's own rule. The apart rules of its neighbours are checked when Check
// comes to those workloads.
func (a *auditor) checkRule(rule spec.Rule, replicas []resolved) {
	for _, r := range replicas {
		d, holds := r.domain(rule.By)
		switch {
		case rule.Kind == spec.HostRule:
			holds = rule.Matches(r.host.Visible)
		case !holds:
		case rule.Kind == spec.ApartRule:
			holds = !slices.ContainsFunc(a.matching(rule, d), func(other resolved) bool { return other.Workload != r.Workload || other.Replica != r.Replica })
		case rule.Matches(r.workload.Visible):
			first, _ := replicas[0].domain(rule.By)
			holds = d == first
		default:
			holds = len(a.matching(rule, d)) > 0
		}
		if !holds {
			a.report(r, "the rule %s is broken", rule)
		}
	}
}
