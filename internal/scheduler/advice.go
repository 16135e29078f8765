package scheduler

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Advice lists the ways in which a workload's rules cannot do on this fleet what their author
// probably meant. With no hosts there is nothing to judge by.
func (s *Scheduler) Advice(w *state.Workload) (advice []string) {
	if s.st.HostCount() == 0 {
		return nil
	}
	c := s.checker(w)
	for _, key := range hostLabelsNamed(w) {
		if !s.fleet.anyHostHas(key.text, key.ignoreCase) {
			advice = append(advice, fmt.Sprintf("no host has the label %s, which %s names", key.text, key.namedBy))
		}
	}
	for _, r := range c.softHostRules {
		if hosts, room := c.roomAmong(r.hosts); room < w.Spec.Replicas {
			advice = append(advice, fmt.Sprintf("%s, with room for %d of %d replicas; it is no pin, so the rest go elsewhere",
				countHosts(hosts, "meets the rule "+r.rule.String()), room, w.Spec.Replicas))
		}
	}
	return advice
}

type namedLabel struct {
	text       string
	ignoreCase bool
	namedBy    string
}

func hostLabelsNamed(w *state.Workload) (keys []namedLabel) {
	add := func(key string, ignoreCase bool, namedBy string) {
		if !slices.ContainsFunc(keys, func(k namedLabel) bool { return k.text == key }) {
			keys = append(keys, namedLabel{key, ignoreCase, namedBy})
		}
	}
	addDomain := func(by, namedBy string) {
		if by != spec.ByHost {
			add(by, false, namedBy)
		}
	}
	for _, rule := range w.Spec.Rules {
		if rule.Kind != spec.HostRule {
			addDomain(rule.By, "the rule "+rule.String())
			continue
		}
		for _, requirement := range slices.Concat(rule.Selector.Branches()...) {
			add(requirement.Key, rule.IgnoreCase, "the rule "+rule.String())
		}
	}
	for _, c := range w.Spec.MaxPer {
		addDomain(c.By, "maxPer")
	}
	for _, by := range w.Spec.SpreadBy {
		addDomain(by, "spreadBy")
	}
	return keys
}

func (f *fleet) anyHostHas(key string, ignoreCase bool) bool {
	for _, spelling := range f.spellings[spec.Fold(key)] {
		if (ignoreCase || spelling == key) && slices.ContainsFunc(f.labelColumn(spelling).members, func(m []slot) bool { return len(m) > 0 }) {
			return true
		}
	}
	return false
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
