package scheduler_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/berth/berth/internal/state"
)

// generator writes random commands over a few names and labels, so that they often collide.
type generator struct {
	*rand.Rand
	// releases adds the fields and commands for health, stopping, rollouts, jobs and automatic ports.
	releases bool
	// shares adds those for preemption, holds, groups, skew and teams.
	shares bool
}

func (g generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

// maybe returns one of the choices, this many times in a hundred.
func (g generator) maybe(percent int, choices ...string) string {
	if g.IntN(100) >= percent {
		return ""
	}
	return g.one(choices...)
}

func join(open string, items ...string) string {
	var given []string
	for _, item := range items {
		if item != "" {
			given = append(given, item)
		}
	}
	return open + strings.Join(given, ", ") + map[string]string{"{": "}", "[": "]"}[open]
}

func (g generator) host() string     { return fmt.Sprint("h", g.IntN(7)) }
func (g generator) workload() string { return fmt.Sprint("w", g.IntN(7)) }

func (g generator) hostFields() []string {
	return []string{
		g.releaseHostField(),
		"labels: " + join("{", g.maybe(85, "zone: a", "zone: b", "zone: c"), g.maybe(70, "rack: '1'", "rack: '2'", "rack: '3'"),
			g.maybe(60, "disk: ssd", "disk: hdd", "Disk: SSD")),
		g.maybe(90, "resources: "+join("{", g.one("cpu: 2", "cpu: 4", "cpu: 8"), g.maybe(80, "memory: 4Gi", "memory: 8Gi", "memory: 4Pi"))),
		g.maybe(10, "requireAny: [app=A]", "requireAny: [tier, app=b]", "requireAny: []"),
		g.maybe(20, "taints: ['t=1:NoSchedule']", "taints: ['t=2:NoExecute']", "taints: ['p:PreferNoSchedule']", "taints: []"),
	}
}

func (g generator) rule() string {
	soft := g.maybe(35, "soft: true", "soft: true, weight: 3")
	if g.IntN(3) == 0 {
		selector := g.one("zone=a", "zone in (a,b)", "zone!=c", "disk=ssd", "!disk", "rack>1", "zone=b || disk", "zone notin (a), rack<3", "berth/host!=h1")
		return join("{", fmt.Sprintf("host: %q", selector), soft, g.maybe(25, "ignoreCase: true"))
	}
	selector := g.one("app=a", "app=b", "app=c", "app=A", "tier", "app in (a,b)", "app!=a", "app=c || tier=x", "app=b, tier", "berth/workload="+g.workload())
	return join("{", fmt.Sprintf("%s: %q", g.one("near", "apart"), selector), g.maybe(55, "by: zone", "by: rack"), soft, g.maybe(20, "ignoreCase: true"))
}

func (g generator) workloadFields() []string {
	if g.shares {
		return append(g.sharingFields(g.ownFields()), g.policy(), g.maybe(50, "team: red", "team: blue"))
	}
	return g.ownFields()
}

func (g generator) ownFields() []string {
	count, handover := fmt.Sprint("replicas: ", 1+g.IntN(5)), g.maybe(50, "handover: 30s", "handover: 5m")
	if g.IntN(7) == 0 {
		count, handover = "perHost: true", ""
	}
	if g.releases {
		return g.releaseFields(count, handover)
	}
	return []string{
		count,
		"labels: " + join("{", g.maybe(90, "app: a", "app: b", "app: c"), g.maybe(30, "tier: x", "tier: z")),
		g.maybe(70, "resources: "+join("{", g.one("cpu: 500m", "cpu: 1", "cpu: 2"), g.maybe(40, "memory: 1Gi", "memory: 3Gi", "memory: 3Pi"))),
		g.maybe(20, "ports: [80]", "ports: ['10.0.0.1:80']", "ports: ['10.0.0.2:79-81']", "ports: [80/udp]"),
		g.maybe(25, "maxPer: {host: 1}", "maxPer: {zone: 2}", "maxPer: {zone: 1}", "maxPer: {host: 2, rack: 3}"),
		"rules: " + join("[", g.maybe(65, g.rule()), g.maybe(30, g.rule())),
		g.maybe(30, "tolerations: [t]", "tolerations: ['*']", "tolerations: ['t=1', p]", "tolerations: ['t:NoExecute']"),
		g.maybe(40, "spreadBy: [zone]", "spreadBy: [zone, rack]", "spreadBy: [rack, host]", "spreadBy: [host, zone]"),
		g.maybe(25, "strategy: pack"),
		g.maybe(30, "priority: 1", "priority: -1"),
		g.maybe(20, "moveAfter: never", "moveAfter: 1m"),
		handover,
		g.maybe(8, "ttl: 1m"),
	}
}

func (g generator) register(host string) string {
	return "register " + host + " " + join("{", append(g.hostFields(), g.maybe(15, "instance: other"), g.releaseFacts())...)
}

func (g generator) apply() string {
	named := func(name string, fields []string) string { return join("{", append(fields, "name: "+name)...) }
	return "apply " + join("{", g.maybe(50, "stack: s", "stack: s, prune: true"),
		"hosts: "+join("[", g.maybe(50, named(g.host(), g.hostFields())), g.maybe(30, named(g.host(), g.hostFields()))),
		"workloads: "+join("[", named(g.workload(), g.workloadFields()), g.maybe(70, named(g.workload(), g.workloadFields())),
			g.maybe(40, named(g.workload(), g.workloadFields()))))
}

func (g generator) command() string {
	force := g.maybe(70, "force ")
	switch n := g.IntN(100); {
	case n < 10:
		return g.register(g.host())
	case n < 18:
		return "heartbeat " + g.host()
	case n < 25:
		return g.one("lose ", "lose ", "suspect ") + g.host() + g.maybe(30, " h7")
	case n < 28:
		return "wait 40s"
	case n < 32:
		return force + "declare " + g.host() + " " + join("{", append(g.hostFields(), g.maybe(40, "agentless: true"))...)
	case n < 44:
		return force + "patch-host " + g.host() + " " + g.one("{labels: {zone: a}}", "{labels: {zone: b}}", "{labels: {zone: null}}", "{labels: {rack: '1', disk: null}}",
			"{resources: {cpu: 1}}", "{resources: {cpu: null}}", "{taints: ['t=2:NoExecute']}", "{taints: null, requireAny: null}", "{labels: null}")
	case n < 49:
		return g.one("cordon ", "uncordon ", "uncordon ") + g.host()
	case n < 51:
		return force + "delete-host " + g.host()
	case n < 68:
		return force + "put " + g.workload() + " " + join("{", g.workloadFields()...)
	case n < 74:
		return "place " + g.workload() + " " + join("{", g.workloadFields()...)
	case n < 88:
		return force + "patch " + g.workload() + " " + g.one(fmt.Sprintf("{replicas: %d}", g.IntN(8)), fmt.Sprintf("{replicas: %d}", g.IntN(8)),
			"{labels: {app: a}}", "{labels: {app: b}}", "{resources: {cpu: 2}}", "{resources: {memory: 3Pi}}", "{rules: ["+g.rule()+"]}", "{priority: 2}", "{handover: null}")
	case n < 94:
		return force + "delete " + g.workload()
	default:
		return force + g.apply()
	}
}

// fleetCommand is a planned move, a report or a lease, mostly about placements that exist.
func (g generator) fleetCommand(st *state.State) string {
	id, starting := fmt.Sprint(g.IntN(50)), ""
	if all := slices.Collect(st.Placements()); len(all) > 0 && g.IntN(10) > 0 {
		id = fmt.Sprint(all[g.IntN(len(all))].ID)
		if i := slices.IndexFunc(all, (*state.Placement).Starting); i >= 0 {
			starting = g.maybe(80, fmt.Sprint(all[i].ID))
		}
	}
	switch n := g.IntN(100); {
	case n < 20:
		return g.maybe(50, "force ") + "drain " + g.one(g.host(), g.host(), g.host(), "{selector: zone=a}")
	case n < 38:
		return g.maybe(50, "force ") + "uncordon " + g.host()
	case n < 56:
		return "move " + id + g.maybe(40, " {to: "+g.host()+"}")
	case n < 68:
		return "ready " + cmp.Or(starting, id)
	case n < 78:
		return "fail " + cmp.Or(starting, id)
	case n < 83:
		return g.maybe(70, "force ") + "release " + id
	case n < 96:
		return "rebalance " + g.maybe(30, "{maxMoves: 1}", "{selector: app=a}")
	case n < 98:
		return "renew " + g.workload()
	default:
		return "release-brake"
	}
}

// sidecars declares a workload with a handover and two that must be near it, under names that few commands touch.
func (g generator) sidecars() []string {
	sidecar := func(name, near string) string {
		return "put " + name + " " + join("{", g.maybe(30, "replicas: 2"), g.maybe(40, "handover: 30s"), g.maybe(40, "resources: {cpu: 1}"), g.maybe(20, "ports: [80]"),
			"rules: ["+join("{", "near: berth/workload="+near, g.maybe(30, "by: zone"))+"]")
	}
	return []string{
		"put main " + join("{", "handover: 5m", g.maybe(40, "replicas: 2"), g.maybe(40, "resources: {cpu: 1}")),
		sidecar("side", "main"), sidecar("w0", g.one("main", "side")),
	}
}
