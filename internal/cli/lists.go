package cli

import (
	"cmp"
	"strconv"

	"github.com/berth/berth/api"
)

func (p printer) hosts(hosts []api.Host, wide bool) {
	t := p.table("", narrow(wide, 6, "NAME", "STATE", "PLACEMENTS", "CPU", "MEMORY", "LABELS", "REQUIRE-ANY", "TAINTS", "STACK")...)
	for _, h := range hosts {
		t.row(narrow(wide, 6, h.Name, hostState(&h), strconv.Itoa(h.Status.Placements), usedOf(&h, "cpu"), usedOf(&h, "memory"),
			commaList(pairs(h.Labels)), commaList(h.RequireAny), commaList(h.Taints), cmp.Or(h.Stack, "-"))...).paint(1, hostTone(&h))
	}
	t.end()
}

func (p printer) workloads(workloads []api.Workload, wide bool) {
	t := p.table("", narrow(wide, 5, "NAME", "REPLICAS", "PLACED", "PENDING", "LABELS", "RESOURCES", "PORTS", "PRIORITY", "STACK")...)
	for _, w := range workloads {
		placed := strconv.Itoa(w.Status.Placed)
		if w.Status.Unreachable > 0 {
			placed += " (" + strconv.Itoa(w.Status.Unreachable) + " unreachable)"
		}
		t.row(narrow(wide, 5, w.Name, replicas(&w), placed, strconv.Itoa(w.Status.Pending), commaList(pairs(w.Labels)),
			commaList(pairs(w.Resources)), commaList(w.Ports), strconv.Itoa(w.Priority), cmp.Or(w.Stack, "-"))...).
			paint(2, bad.when(w.Status.Unreachable > 0)).paint(3, caution.when(w.Status.Pending > 0))
	}
	t.end()
}

func (p printer) placements(placements []api.Placement, wide bool) {
	t := p.table("", narrow(wide, 5, "ID", "WORKLOAD", "REPLICA", "HOST", "STATE", "PORTS", "SINCE")...)
	for _, pl := range placements {
		t.row(narrow(wide, 5, number(pl.ID), pl.Workload, strconv.Itoa(pl.Replica), pl.Host, string(pl.State), commaList(pl.Ports), timestamp(pl.Since))...).
			paint(4, placementTone(&pl))
	}
	t.end()
}
