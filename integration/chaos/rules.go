package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

// The hard rules, written again with none of the product's code. They cover what the load asks for:
// selectors and gates of the form k=v, single ports, whole slots, and the toleration "*".

type resident struct {
	*api.Placement
	host     *api.Host
	workload *api.Workload
}

// checkRules also holds the placements with ids above issued, which are new, to the terms of admission.
func (w *world) checkRules(issued uint64) error {
	var all []resident
	for _, id := range slices.Sorted(maps.Keys(w.placements)) {
		p := w.placements[id]
		r := resident{p, w.hosts[p.Host], w.workloads[p.Workload]}
		if r.host == nil || r.workload == nil {
			return fmt.Errorf("placement %d has no host or no workload", id)
		}
		if id > issued && (r.host.Status.State != api.HostReady || r.host.Availability != api.AvailabilityActive) {
			return fmt.Errorf("placement %d went to %s, which takes no new work", id, p.Host)
		}
		all = append(all, r)
	}
	for _, r := range all {
		if rule := cmp.Or(r.brokenHostTerm(all), r.brokenHandover(all), r.brokenCount(all), r.brokenRule(all)); rule != "" {
			return fmt.Errorf("placement %d, of %s on %s, breaks %s", r.ID, r.Workload, r.Host, rule)
		}
	}
	return nil
}

func (r resident) brokenHostTerm(all []resident) string {
	opens := func(gate string) bool { return matches(gate, r.workload.Labels) }
	if len(r.host.RequireAny) > 0 && !slices.ContainsFunc(r.host.RequireAny, opens) {
		return "requireAny"
	}
	evicts := func(taint string) bool { return strings.HasSuffix(taint, ":NoExecute") }
	if slices.ContainsFunc(r.host.Taints, evicts) && !slices.Contains(r.workload.Tolerations, "*") {
		return "a taint"
	}
	used := 0
	for _, other := range r.sharing("host", all) {
		used += slotsIn(other.workload.Resources)
		clashes := func(port api.Port) bool { return slices.Contains(other.workload.Ports, port) }
		if other.ID != r.ID && slices.ContainsFunc(r.workload.Ports, clashes) {
			return "a port"
		}
	}
	if used > slotsIn(r.host.Resources) {
		return "resources"
	}
	return ""
}

// brokenHandover wants a workload to have no handover, or one: a replica leaving one host and starting on another.
func (r resident) brokenHandover(all []resident) string {
	pair := slices.DeleteFunc(r.replicas(all), func(other resident) bool { return !inHandover(other.Placement) })
	if len(pair) == 0 || len(pair) == 2 && pair[0].State == api.PlacementLeaving && pair[1].State == api.PlacementStarting &&
		pair[0].Replica == pair[1].Replica && pair[0].Host != pair[1].Host {
		return ""
	}
	return "the terms of a handover"
}

func inHandover(p *api.Placement) bool {
	return p.State == api.PlacementLeaving || p.State == api.PlacementStarting
}

// withoutPartner leaves out the other half of the resident's handover, which does not count against it.
func (r resident) withoutPartner(all []resident) []resident {
	return slices.DeleteFunc(slices.Clone(all), func(other resident) bool {
		return other.ID != r.ID && other.Workload == r.Workload && inHandover(r.Placement) && inHandover(other.Placement)
	})
}

func (r resident) brokenCount(all []resident) string {
	replicas := r.replicas(r.withoutPartner(all))
	twin := func(other resident) bool { return other.ID != r.ID && other.Replica == r.Replica }
	switch {
	case slices.ContainsFunc(replicas, twin), r.workload.Replicas != nil && countReplicas(replicas) > *r.workload.Replicas:
		return "replicas"
	case r.workload.PerHost && len(r.sharing("host", replicas)) > 1:
		return "perHost"
	}
	for by, limit := range r.workload.MaxPer {
		if n := countReplicas(r.sharing(by, replicas)); n == 0 || n > limit {
			return "maxPer"
		}
	}
	return ""
}

// countReplicas counts the two placements of a handover as one.
func countReplicas(replicas []resident) int {
	numbers := map[int]bool{}
	for _, r := range replicas {
		numbers[r.Replica] = true
	}
	return len(numbers)
}

func (r resident) brokenRule(all []resident) string {
	for _, rule := range r.workload.Rules {
		by := cmp.Or(rule.By, "host")
		domain := r.sharing(by, all)
		neighbour := slices.ContainsFunc(r.withoutPartner(domain), func(other resident) bool {
			return other.ID != r.ID && matches(cmp.Or(rule.Apart, rule.Near), other.workload.Labels)
		})
		var holds bool
		switch {
		case rule.Soft:
			continue
		case rule.Host != "":
			holds = matches(rule.Host, r.host.Labels)
		case rule.Apart != "":
			holds = len(domain) > 0 && !neighbour
		case matches(rule.Near, r.workload.Labels):
			holds = len(r.replicas(domain)) == len(r.replicas(all))
		default:
			holds = neighbour
		}
		if !holds {
			return fmt.Sprintf("the rule %+v", rule)
		}
	}
	return ""
}

// sharing returns those in the resident's domain, itself included, or none if it is in no domain.
func (r resident) sharing(by string, among []resident) (found []resident) {
	for _, other := range among {
		if own := r.domain(by); own != "" && other.domain(by) == own {
			found = append(found, other)
		}
	}
	return found
}

func (r resident) domain(by string) string {
	if by == "host" {
		return r.Host
	}
	return r.host.Labels[by]
}

func (r resident) replicas(among []resident) []resident {
	return slices.DeleteFunc(slices.Clone(among), func(other resident) bool { return other.Workload != r.Workload })
}

func matches(selector string, labels map[string]string) bool {
	key, want, _ := strings.Cut(selector, "=")
	value, has := labels[key]
	return has && value == want
}

func slotsIn(resources api.Resources) int {
	n, err := strconv.Atoi(cmp.Or(string(resources[slots]), "0"))
	if err != nil {
		panic(err) // the load writes whole numbers, and a check that read them as 0 would pass
	}
	return n
}
