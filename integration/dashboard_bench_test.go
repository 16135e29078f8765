package integration

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/berth/berth/api"
)

// BenchmarkDashboard times what a user waits for at 10,000 hosts and 100,000 placements, up to the
// frame that shows it.
func BenchmarkDashboard(b *testing.B) {
	const hosts = 10_000
	page, c := openBrowser(b), startCluster(b, 1)
	var fleet api.Apply
	for i := range hosts {
		fleet.Hosts = append(fleet.Hosts, api.Host{
			Name: "h" + strconv.Itoa(i), Agentless: true, Resources: api.Resources{"cpu": api.Quantity(strconv.Itoa(16 << (i / 10 % 3))), "memory": "256Gi"},
			Labels: map[string]string{"zone": strconv.Itoa(i % 10), "role": strconv.Itoa(i / 10 % 4)},
		})
	}
	must(c.api.Apply(c.ctx, fleet))(b)
	for i := range 100 {
		must(c.api.Place(c.ctx, api.Workload{Replicas: new(1000), Resources: api.Resources{"cpu": "1"}, Rules: []api.Rule{{Host: fmt.Sprint("role=", i%7%4)}}}))(b)
	}
	load := func() {
		page.visit(dashboardOf(c.Servers[0]))
		page.has(hosts, "a.tile")
	}
	measure := func(name string, step func(page *tab, round int)) {
		load()
		round := 0
		b.Run(name, func(b *testing.B) {
			for page := (&tab{b, page.ctx}); b.Loop(); round++ {
				step(page, round)
				evaluate[bool](page, "new Promise((painted) => requestAnimationFrame(() => setTimeout(painted, 0, true)))")
			}
		})
	}
	measure("open", func(*tab, int) { load() })
	measure("regroup", func(page *tab, round int) {
		evaluate[bool](page, fmt.Sprintf(`{const s = document.querySelector("select"); s.value = %q; s.dispatchEvent(new Event("change"))}`, []string{"role", "zone"}[round%2]))
	})
	measure("one-host-changes", func(page *tab, round int) {
		must(c.api.Cordon(c.ctx, "h"+strconv.Itoa(round)))(page.t)
		page.has(round+1, "a.tile.cordoned")
	})
}
