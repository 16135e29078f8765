package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Advice lists the ways in which a workload's rules cannot do on this fleet what their author
// probably meant. With no hosts there is nothing to judge by.
func (s *Scheduler) Advice(w *state.Workload) (advice []string) {
	if s.st.HostCount() == 0 {
		return nil
	}
	advice = s.fleet.unknownLabelAdvice(&w.Spec)
	c := s.checker(w)
	for _, r := range c.softHostRules {
		switch hosts, room := c.roomAmong(r.hosts); {
		case room >= w.Spec.Replicas:
		case hosts > 0:
			advice = append(advice, fmt.Sprintf("%s, with room for %d of %d replicas; it is no pin, so the rest go elsewhere",
				countHosts(hosts, "meets the rule "+r.rule.Brief()), room, w.Spec.Replicas))
		case len(s.fleet.unknownLabels(r.rule)) == 0:
			advice = append(advice, fmt.Sprintf("no host meets the rule %s, so it has no effect", r.rule))
		}
	}
	for _, r := range c.softRelations {
		if r.kind != apart || r.own == nil {
			continue
		}
		if domains := c.domainsAllowed(r.own.column); domains > 0 && domains < w.Spec.Replicas {
			advice = append(advice, fmt.Sprintf("its hosts can meet the rule %s for only %d of %d replicas; the rest are placed regardless",
				r.rule, domains, w.Spec.Replicas))
		}
	}
	return advice
}

// domainsAllowed counts the domains that have a host which meets the hard host rules. It stops
// counting once there is one for each replica.
func (c *checker) domainsAllowed(by *column) int {
	seen := map[domain]bool{}
	for at := range c.s.fleet.present.all() {
		barred := slices.ContainsFunc(c.hostRules, func(r hostRule) bool { return !r.hosts.has(at) })
		if d := by.domainOf(at); d != noDomain && !barred {
			if seen[d] = true; len(seen) >= c.w.Spec.Replicas {
				break
			}
		}
	}
	return len(seen)
}

// unknownLabelAdvice tells once of each label that a workload names and no host has.
func (f *fleet) unknownLabelAdvice(w *spec.Workload) (advice []string) {
	var told []string
	tell := func(label, namedBy string) {
		if !slices.Contains(told, label) {
			told, advice = append(told, label), append(advice, fmt.Sprintf("no host has the label %s, which %s names", label, namedBy))
		}
	}
	checkDomain := func(by, namedBy string) {
		if by != spec.ByHost && !f.anyHostHas(by, false) {
			tell(by, namedBy)
		}
	}
	for _, rule := range w.Rules {
		if rule.Kind != spec.HostRule {
			checkDomain(rule.By, "the rule "+rule.Brief())
			continue
		}
		for _, label := range f.unknownLabels(rule) {
			tell(label, "the rule "+rule.Brief())
		}
	}
	for _, c := range w.MaxPer {
		checkDomain(c.By, "maxPer")
	}
	for _, by := range w.SpreadBy {
		checkDomain(by, "spreadBy")
	}
	return advice
}

// unknownLabels returns the keys that a host rule names, and the pairs that it asks for, that no host has.
func (f *fleet) unknownLabels(rule spec.Rule) (labels []string) {
	requirements := slices.Concat(rule.Selector.Branches()...)
	known := func(r spec.Requirement) bool { return f.anyHostHas(r.Key, rule.IgnoreCase) }
	// A rule may name a fact and a label that stands in for it where there is no agent. Either will do.
	if slices.ContainsFunc(requirements, isReportedFact) && slices.ContainsFunc(requirements, known) {
		return nil
	}
	for _, r := range requirements {
		switch {
		case !known(r):
			labels = append(labels, r.Key)
		case r.Operator == spec.In && !r.Negated:
			for _, value := range r.Values {
				if !f.anyHostHasValue(r.Key, value, rule.IgnoreCase) {
					labels = append(labels, r.Key+"="+value)
				}
			}
		}
	}
	return labels
}

func isReportedFact(r spec.Requirement) bool {
	return strings.HasPrefix(r.Key, spec.FactPrefix) && r.Key != spec.HostLabel
}

func (f *fleet) anyHostHas(key string, ignoreCase bool) bool {
	for _, spelling := range f.spellings[spec.Fold(key)] {
		if (ignoreCase || spelling == key) && slices.ContainsFunc(f.labelColumn(spelling).members, func(m []slot) bool { return len(m) > 0 }) {
			return true
		}
	}
	return false
}

func (f *fleet) anyHostHasValue(key, value string, ignoreCase bool) bool {
	hosts := f.carriers(&spec.Requirement{Key: key, Operator: spec.In, Values: []string{value}}, ignoreCase)
	return slices.ContainsFunc(hosts, func(word uint64) bool { return word != 0 })
}

// roomAmong counts some hosts, and how many replicas they could hold if they held nothing else.
// It stops counting once there is room for all.
func (c *checker) roomAmong(hosts bitset) (count, room int) {
	most := c.w.Spec.Replicas
	if len(c.w.Spec.Ports) > 0 || slices.ContainsFunc(c.relations, func(r relation) bool { return r.kind == apart && r.own != nil }) {
		most = 1
	}
	for _, l := range c.caps {
		most = min(most, l.Limit)
	}
	for at := range hosts.all() {
		onHost := int64(most)
		for _, n := range c.needs {
			onHost = min(onHost, c.s.fleet.hosts[at].InForce.Resources.Get(n.Name)/n.Millis)
		}
		if count, room = count+1, room+int(onHost); room >= c.w.Spec.Replicas {
			break
		}
	}
	return count, room
}
