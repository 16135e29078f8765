package scheduler_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/state"
)

var teams = []string{"red", "blue"}

func (g generator) team(name string) string {
	return "team " + name + " " + join("{", g.maybe(75, "quota: {cpu: 3}", "quota: {cpu: 6}", "quota: {cpu: 9, nvidia.com/gpu: 1}"), g.maybe(40, "maxReplicas: 3", "maxReplicas: 6"))
}

func (g generator) policy() string {
	return fmt.Sprint("priority: ", g.IntN(4), ", whenFull: ", g.one("wait", "wait", "hold", "preempt", "preempt"))
}

// sharingFields gives some workload's fields a need that soon fills the hosts, and limits on skew.
func (g generator) sharingFields(fields []string) []string {
	perHost := slices.Contains(fields, "perHost: true")
	fields = slices.DeleteFunc(fields, func(f string) bool {
		return strings.HasPrefix(f, "priority") || strings.HasPrefix(f, "rules") && g.IntN(2) == 0 || strings.Contains(f, "Pi")
	})
	has := func(prefix string) bool {
		return slices.ContainsFunc(fields, func(f string) bool { return strings.HasPrefix(f, prefix) })
	}
	if !has("resources") {
		fields = append(fields, g.one("resources: {cpu: 1}", "resources: {cpu: 2}", "resources: {cpu: 4}"))
	}
	if !has("rules") {
		fields = append(fields, g.maybe(35, "rules: ["+join("{", g.one("spread: app=a", "spread: app=b", "spread: app"), g.maybe(70, "by: zone"),
			g.maybe(30, "maxSkew: 2"), g.maybe(20, "minDomains: 3"), g.maybe(30, "soft: true"), g.maybe(30, "among: disk", "among: zone, amongTolerated: true"))+"]",
			"rules: ["+join("{", g.one("near: app=a, orFirst: true", "near: app, orFirst: true", "apart: app=a, orUnlabelled: true"), g.maybe(70, "by: zone"), g.maybe(30, "soft: true"))+"]"))
		if !perHost {
			fields = append(fields, g.maybe(25, "maxSkew: {zone: 1}", "maxSkew: {host: 1}", "maxSkew: {zone: 2, rack: 1}"))
		}
	}
	if perHost {
		fields = append(fields, g.maybe(40, "stayOnDrain: true"))
	}
	return fields
}

// member is a workload of a group, whose members may need each other.
func (g generator) member(group string, i int, common string) string {
	fields := g.sharingFields(g.ownFields())
	if g.IntN(3) == 0 {
		fields = slices.DeleteFunc(fields, func(f string) bool { return strings.HasPrefix(f, "rules") })
		fields = append(fields, fmt.Sprintf("rules: [{near: berth/workload=%s%d, by: %s}]", group, 1-i%2, g.one("host", "zone")))
	}
	if n := slices.IndexFunc(fields, func(f string) bool { return strings.HasPrefix(f, "replicas") }); n >= 0 {
		fields[n] = fmt.Sprint("replicas: ", 1+g.IntN(2))
	}
	return join("{", append(fields, fmt.Sprint("name: ", group, i), common)...)
}

// sharingCommand declares a team, a group or a taker, or changes one.
func (g generator) sharingCommand(st *state.State) string {
	name, force := g.workload(), g.maybe(70, "force ")
	if all := slices.Collect(st.Workloads()); len(all) > 0 {
		name = all[g.IntN(len(all))].Name
	}
	switch n := g.IntN(100); {
	case n < 12:
		return g.team(g.one(teams...))
	case n < 40:
		group, size := g.one("g", "k"), 2+g.IntN(2)
		common := join("", fmt.Sprintf("group: {name: %s, size: %d}", group, size), g.policy(), g.maybe(40, "team: red"))
		var members []string
		for i := range size {
			members = append(members, g.maybe(90, g.member(group, i, common)))
		}
		return force + "apply {stack: " + group + ", prune: true, workloads: " + join("[", members...) + "}"
	case n < 48:
		return force + "put f" + g.one("0", "1") + " " + join("{", "fixed: true", g.maybe(60, "foundOn: "+g.host()), g.one("resources: {cpu: 1}", "resources: {cpu: 3}"),
			g.one("labels: {app: a}", "labels: {app: b}"), g.maybe(30, "ports: [80]"), "rules: "+join("[", g.maybe(50, g.rule())))
	case n < 70:
		return force + g.one("put ", "put ", "place ") + g.workload() + " " + join("{", g.workloadFields()...)
	case n < 80:
		return force + "delete " + name
	default:
		return force + "patch " + name + " " + join("{", g.one(g.policy(), fmt.Sprint("replicas: ", g.IntN(5)), "team: "+g.one(teams...), "resources: {cpu: 2}", "moveAfter: null", "group: null"))
	}
}
