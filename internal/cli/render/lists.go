package render

import (
	"cmp"
	"strconv"

	"github.com/berth/berth/api"
)

// Hosts prints a table of hosts.
func (p Printer) Hosts(hosts []api.Host, wide bool) {
	t := p.Table("", columns(wide, 6, "NAME", "STATE", "PLACEMENTS", "CPU", "MEMORY", "LABELS", "REQUIRE-ANY", "TAINTS", "STACK")...)
	for _, h := range hosts {
		t.Row(columns(wide, 6, h.Name, HostState(&h), strconv.Itoa(h.Status.Placements), UsedOf(&h, "cpu"), UsedOf(&h, "memory"),
			CommaList(Pairs(h.Labels)), CommaList(h.RequireAny), CommaList(h.Taints), cmp.Or(h.Stack, "-"))...).Paint(1, HostColor(&h))
	}
	t.End()
}

// Workloads prints a table of workloads.
func (p Printer) Workloads(workloads []api.Workload, wide bool) {
	t := p.Table("", columns(wide, 5, "NAME", "REPLICAS", "PLACED", "PENDING", "LABELS", "RESOURCES", "PORTS", "PRIORITY", "STACK")...)
	for _, w := range workloads {
		placed := strconv.Itoa(w.Status.Placed)
		if w.Status.Unreachable > 0 {
			placed += " (" + strconv.Itoa(w.Status.Unreachable) + " unreachable)"
		}
		t.Row(columns(wide, 5, w.Name, Replicas(&w), placed, strconv.Itoa(w.Status.Pending), CommaList(Pairs(w.Labels)),
			CommaList(Pairs(w.Resources)), CommaList(w.Ports), strconv.Itoa(w.Priority), cmp.Or(w.Stack, "-"))...).
			Paint(2, Bad.When(w.Status.Unreachable > 0)).Paint(3, Caution.When(w.Status.Pending > 0))
	}
	t.End()
}

// Placements prints a table of placements.
func (p Printer) Placements(placements []api.Placement, wide bool) {
	t := p.Table("", columns(wide, 5, "ID", "WORKLOAD", "REPLICA", "HOST", "STATE", "PORTS", "SINCE")...)
	for _, pl := range placements {
		t.Row(columns(wide, 5, Number(pl.ID), pl.Workload, strconv.Itoa(pl.Replica), pl.Host, string(pl.State), CommaList(pl.Ports), Timestamp(pl.Since))...).
			Paint(4, PlacementColor(&pl))
	}
	t.End()
}
