package schedulertest

import (
	"fmt"
	"slices"
	"strings"
)

// Source is a seeded source of numbers, such as a *rand.Rand.
type Source interface{ IntN(n int) int }

// Pick returns one of some choices.
func Pick[T any](r Source, choices ...T) T { return choices[r.IntN(len(choices))] }

func join(fields ...string) string {
	return strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" }), ", ")
}

// RandomHost returns a host's fields. It draws on few labels, so that hosts often share them.
func RandomHost(r Source) string {
	return join(
		"labels: {"+join(
			Pick(r, "zone: a", "zone: a", "zone: b", "zone: c", ""),
			Pick(r, "rack: '1'", "rack: '2'", "rack: '3'", "rack: '4'", ""),
			Pick(r, "disk: ssd", "disk: hdd", "Disk: SSD", ""),
		)+"}",
		Pick(r, "resources: {cpu: 2}", "resources: {cpu: 4, memory: 4Gi}", "resources: {cpu: 8, memory: 8Gi}"),
		Pick(r, "", "", "", "", "", "", "taints: ['t:NoSchedule']", "taints: ['p:PreferNoSchedule']", "requireAny: [app=a]", "availability: cordoned"),
	)
}

// HostSelectors has every kind of requirement, over the labels of RandomHost.
var HostSelectors = []string{
	"zone=a", "zone=A", "zone in (a,b)", "zone!=c", "disk=ssd", "Disk", "!disk", "rack>1", "zone=b || disk",
	"zone notin (a), rack<3", "berth/host!=h1", "absent=x", "!absent",
}

// RandomWorkload returns the fields of a workload whose rules bear on RandomHost and on others of its kind.
func RandomWorkload(r Source) string {
	return join(
		fmt.Sprint("replicas: ", 1+r.IntN(12)),
		Pick(r, "labels: {app: a}", "labels: {app: b}", "labels: {app: A}"),
		Pick(r, "", "resources: {cpu: 1}", "resources: {cpu: 3}", "resources: {cpu: 500m, memory: 3Gi}"),
		Pick(r, "", "", "", "", "ports: [80]"),
		Pick(r, "", "", "", "maxPer: {host: 1}", "maxPer: {zone: 2}", "maxPer: {host: 2, rack: 3}"),
		"rules: ["+join(Pick(r, "", randomRule(r)), Pick(r, "", randomRule(r)))+"]",
		Pick(r, "", "tolerations: ['*']"),
		Pick(r, "", "", "", "spreadBy: [zone]", "spreadBy: [zone, rack]", "spreadBy: [rack, host]", "spreadBy: [host, zone]"),
		Pick(r, "", "", "strategy: pack"),
	)
}

func randomRule(r Source) string {
	onHosts := fmt.Sprintf("host: %q", Pick(r, HostSelectors...))
	onWorkloads := join(Pick(r, "near: ", "apart: ")+Pick(r, "app=a", "app=b"), Pick(r, "", "by: zone", "by: rack"))
	return "{" + join(Pick(r, onHosts, onWorkloads), Pick(r, "", "soft: true", "soft: true, weight: 3"), Pick(r, "", "", "ignoreCase: true")) + "}"
}

// Populate adds random hosts, from h0, and workloads, from w0. Each workload gets two placements on any hosts.
func (x *Fixture) Populate(r Source, hosts, workloads int) {
	for i := range hosts { // in reverse, so that the order of the slots is not that of the names
		x.PutHost(fmt.Sprint("h", hosts-1-i), RandomHost(r))
	}
	for i := range workloads {
		x.PutWorkload(fmt.Sprint("w", i), RandomWorkload(r), fmt.Sprint("h", r.IntN(hosts)), fmt.Sprint("h", r.IntN(hosts)))
	}
}
