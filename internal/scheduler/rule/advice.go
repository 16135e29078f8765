package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Advice lists the ways in which a workload's rules cannot do on this fleet what their author probably meant.
func (cs *Checkers) Advice(w *state.Workload) []string {
	cs.fleet.Poll()
	cs.fleet.Trim()
	advice := unknownLabelAdvice(&cs.fleet.Labels, &w.Spec)
	if !slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return !r.Hard() }) { // only soft rules have more to say
		return advice
	}
	for _, each := range cs.At(w, w.Version).preferences {
		if a, ok := each.(advised); ok {
			if text := a.advice(); text != "" {
				advice = append(advice, text)
			}
		}
	}
	return advice
}

// unknownLabelAdvice tells once of each label that a workload names and no host has.
func unknownLabelAdvice(labels *fleet.Labels, w *spec.Workload) (advice []string) {
	var told []string
	tell := func(label, namedBy string) {
		if !slices.Contains(told, label) {
			told, advice = append(told, label), append(advice, fmt.Sprintf("no host has the label %s, which %s names", label, namedBy))
		}
	}
	checkDomain := func(by, namedBy string) {
		if by != spec.ByHost && !labels.HasKey(by, false) {
			tell(by, namedBy)
		}
	}
	for _, rule := range w.Rules {
		if rule.Kind != spec.HostRule {
			checkDomain(rule.By, "the rule "+rule.Brief())
			continue
		}
		for _, label := range unknownLabels(labels, rule) {
			tell(label, "the rule "+rule.Brief())
		}
	}
	for _, c := range w.MaxPer {
		checkDomain(c.By, "maxPer")
	}
	for _, c := range w.MaxSkew {
		checkDomain(c.By, "maxSkew")
	}
	for _, by := range w.SpreadBy {
		checkDomain(by, "spreadBy")
	}
	return advice
}

// unknownLabels returns the keys that a host rule names, and the pairs that it asks for, that no host has.
func unknownLabels(labels *fleet.Labels, rule spec.Rule) (unknown []string) {
	requirements := slices.Concat(rule.Selector.Branches()...)
	known := func(r spec.Requirement) bool { return labels.HasKey(r.Key, rule.IgnoreCase) }
	// A rule may name a fact and a label that stands in for it where there is no agent. Either will do.
	if slices.ContainsFunc(requirements, isReportedFact) && slices.ContainsFunc(requirements, known) {
		return nil
	}
	for _, r := range requirements {
		switch {
		case !known(r):
			unknown = append(unknown, r.Key)
		case r.Operator == spec.In && !r.Negated:
			for _, value := range r.Values {
				if !labels.HasValue(r.Key, value, rule.IgnoreCase) {
					unknown = append(unknown, r.Key+"="+value)
				}
			}
		}
	}
	return unknown
}

func isReportedFact(r spec.Requirement) bool {
	return strings.HasPrefix(r.Key, spec.FactPrefix) && r.Key != spec.HostLabel
}
