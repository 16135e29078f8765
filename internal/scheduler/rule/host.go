package rule

import (
	"fmt"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler/fleet"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// hostRule is a workload's selectors over the hosts' labels.
var hostRule = rule{hostOnly: true, bind: bindHostRules, mayFit: anyFreedHostMatches}

type hostSelector struct {
	*Checker
	rule  *spec.Rule
	hosts fleet.Bitset
}

func bindHostRules(c *Checker) {
	for i := range c.Workload.Spec.Rules {
		rule := &c.Workload.Spec.Rules[i]
		if rule.Kind != spec.HostRule {
			continue
		}
		s := &hostSelector{c, rule, c.Fleet.Labels.Matching(*rule)}
		if rule.Hard() {
			c.filters, c.allowed = append(c.filters, s), append(c.allowed, s.hosts)
		} else {
			c.preferences = append(c.preferences, s)
		}
	}
}

func (*hostSelector) code() api.Obstacle { return api.ObstacleHostRule }

func (s *hostSelector) passes(at fleet.Slot, _ Mode) bool { return s.hosts.Has(at) }

func (s *hostSelector) lackedBy(at fleet.Slot) bool { return !s.hosts.Has(at) }

func (s *hostSelector) describe(fleet.Slot, Mode) []description {
	return says("fails the rule "+s.rule.Brief(), "")
}

func (s *hostSelector) missed(at fleet.Slot, _ int) int { return weightUnless(s.hosts.Has(at), s.rule) }

func anyFreedHostMatches(w *state.Workload, freed *FreedHosts) bool {
	return freed.many() || slices.ContainsFunc(freed.Hosts, func(at fleet.Slot) bool { return meetsHostRules(w, freed.fleet.Host(at)) })
}

func meetsHostRules(w *state.Workload, h *state.Host) bool {
	return !slices.ContainsFunc(w.Spec.Rules, func(r spec.Rule) bool { return r.Kind == spec.HostRule && r.Hard() && !r.Matches(h.Visible) })
}

func (s *hostSelector) advice() string {
	replicas := s.Workload.Spec.Replicas
	switch hosts, room := s.capacity(); {
	case room >= replicas:
	case hosts > 0:
		return fmt.Sprintf("%s, with room for %d of %d replicas; it is no pin, so the rest go elsewhere",
			countHosts(hosts, "meets the rule "+s.rule.Brief()), room, replicas)
	case len(unknownLabels(&s.Fleet.Labels, *s.rule)) == 0:
		return fmt.Sprintf("no host meets the rule %s, so it has no effect", s.rule)
	}
	return ""
}

// capacity counts the selected hosts, and how many replicas they could hold if they held nothing else.
// It stops counting once there is room for all.
func (s *hostSelector) capacity() (hosts, room int) {
	replicas := s.Workload.Spec.Replicas
	most := replicas
	if s.onePerHost {
		most = 1
	}
	for _, l := range s.limits {
		most = min(most, l.most)
	}
	for at := range s.hosts.All() {
		onHost := int64(most)
		for _, n := range s.Needs {
			onHost = min(onHost, s.Fleet.Stock(at).Offers(n.column)/n.Millis)
		}
		hosts, room = hosts+1, room+int(onHost)
		if room >= replicas {
			break
		}
	}
	return hosts, room
}
