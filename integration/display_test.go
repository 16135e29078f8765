package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/api"
)

func TestCommandsShowAndTakeDisplayNames(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	put := func(w api.Workload) { must(c.api.PutWorkload(c.ctx, w))(t) }
	app := map[string]string{"app": "db"}
	put(api.Workload{Name: "id.1", DisplayName: "shop/db", Fixed: true, Labels: app, Ports: []api.Port{"80"}})
	c.declare("h1")
	put(api.Workload{Name: "id.2", DisplayName: "shop/shy", Fixed: true, Rules: []api.Rule{{Apart: "app=db"}}})
	put(api.Workload{Name: "id.3", DisplayName: "clash", Ports: []api.Port{"80"}})
	put(api.Workload{Name: "id.4", DisplayName: "shop/found", Fixed: true, FoundOn: "h1", Resources: api.Resources{"cpu": "99"}})
	export := filepath.Join(t.TempDir(), "cluster.yaml")
	check(t, os.WriteFile(export, []byte(c.berth("get", "hosts", "-o", "yaml")+"---\n"+c.berth("get", "workloads", "-o", "yaml")), 0o600))

	for _, each := range []struct{ line, shows string }{
		{"get workloads", "shop/db"},
		{"get placements --workload shop/db", "shop/db"},
		{"describe host h1", "shop/found"},
		{"describe placement shop/db/0", "shop/db/0"},
		{"why shop/shy", "shop/db is on h1"},
		{"why clash", "shop/db holds it"},
		{"events --workload shop/db", "shop/db/0 placed on h1"},
		{"audit", "shop/found"},
		{"simulate -f " + export, "shop/shy"},
		{"move shop/db/0", "shop/db/0 is fixed"},
		{"drain h1 --dry-run", "shop/db/0"},
		{"drain h1", "shop/db/0"},
		{"describe host h1", "The drain is waiting"},
		{"scale clash 2", "workload clash set"},
		{"delete workload shop/db", "shop/db was deleted"},
	} {
		if out := c.run(strings.Fields(each.line)...); !strings.Contains(out.stdout+out.stderr, each.shows) || strings.Contains(out.stdout+out.stderr, "id.") {
			t.Errorf("berth %s should show %q, and no name but a display name: %+v", each.line, each.shows, out)
		}
	}
	wantText(t, c.berth("describe", "workload", "shop/found"), "API name", "id.4", "Fixed", "Found on")

	put(api.Workload{Name: "id.5", DisplayName: "clash"})
	put(api.Workload{Name: "id.6", DisplayName: "id.3"})
	put(api.Workload{Name: "id.7", DisplayName: "\x1b[2Jwipe"})
	wantText(t, c.run("delete", "workload", "clash").stderr, "2 workloads have the display name clash", "id.3, id.5")
	wantText(t, c.run("why", "shop/none").stderr, "no workload with the name or display name shop/none")
	wantText(t, c.berth("get", "workloads", "id.3", "-o", "json"), `"name": "id.3"`)
	wantText(t, c.berth("get", "workloads"), `\x1b[2Jwipe`)
}

func TestFilesCarryMergedHostsAndFixedWorkloads(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	must(c.api.Register(c.ctx, "h1", api.Report{Agentless: true, Labels: map[string]string{"zone": "a", "old": "x"}, Taints: []string{"a:PreferNoSchedule"}}))(t)
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	check(t, os.WriteFile(file, []byte(`
hosts: [{name: h1, merge: true, labels: {rack: r7}, taints: ["b:PreferNoSchedule"], removeLabels: [old]}]
workloads:
  - name: w
    displayName: shop/web
    fixed: true
    foundOn: h1
    labels: {app: web}
    rules:
      - {spread: app=web, by: zone, among: rack, amongTolerated: true}
      - {near: app=web, by: zone, orFirst: true}
      - {apart: app=db, by: zone, orUnlabelled: true}
`), 0o600))
	wantText(t, c.run("diff", "-f", file).stdout, "+ merge: true", "+ removeLabels: old", "- labels: old=x", "+ labels: rack=r7",
		"+ displayName: shop/web", "+ fixed: true", "+ foundOn: h1", `among "rack" where tolerated`, "or first", "or unlabelled")
	c.berth("apply", "-f", file)
	c.berth("diff", "-f", file)
	wantText(t, c.berth("describe", "host", "h1"), "zone=a (reported)", "rack=r7 (declared)", "a:PreferNoSchedule (reported)", "b:PreferNoSchedule (declared)", "Removed labels")

	// An export declares all that is in force, so applying it changes none of that.
	export := func() string {
		return c.berth("get", "hosts", "-o", "yaml") + "---\n" + c.berth("get", "workloads", "-o", "yaml")
	}
	check(t, os.WriteFile(file, []byte(export()), 0o600))
	if out := c.run("diff", "-f", file).stdout; strings.Contains(out, "  + ") || strings.Contains(out, "  - ") || !strings.Contains(out, "labels.zone") {
		t.Errorf("the export should only declare what was reported:\n%s", out)
	}
	c.berth("apply", "-f", file)
	c.berth("diff", "-f", file)
}
