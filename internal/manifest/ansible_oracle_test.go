package manifest_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
)

var inventorySeeds = flag.Int("inventories", 10, "how many generated inventories to compare with ansible-inventory")

func TestInventoriesAreReadAsAnsibleReadsThem(t *testing.T) {
	program, err := exec.LookPath("ansible-inventory")
	if err != nil || testing.Short() {
		t.Skip("it needs ansible-inventory, and a few seconds")
	}
	program, _ = filepath.EvalSymlinks(program)
	// A long run goes in batches, so that -run can repeat one.
	const batch = 100
	for first := 0; first < *inventorySeeds; first += batch {
		t.Run(fmt.Sprint("from=", first), func(t *testing.T) { compareWithAnsible(t, program, first, min(batch, *inventorySeeds-first)) })
	}
}

func compareWithAnsible(t *testing.T, program string, first, count int) {
	t.Helper()
	top := t.TempDir()
	paths := make([]string, count)
	for i := range paths {
		seed := first + i
		folder := filepath.Join(top, strconv.Itoa(seed), "inventory")
		files, named := generateInventory(uint64(seed))
		for name, text := range files {
			writeFile(t, filepath.Join(folder, name), text)
		}
		paths[i] = filepath.Join(folder, named)
	}
	list := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(program), "python3"), append([]string{"testdata/list_inventories.py"}, paths...)...)
	list.Env = []string{"HOME=" + top, "LC_ALL=C.UTF-8"}
	// Ansible only warns of a file that it cannot parse.
	if output, err := list.CombinedOutput(); err != nil || strings.Contains(string(output), "Failed to parse") {
		t.Fatalf("%v: %s", err, output)
	}
	for i, path := range paths {
		seed := first + i
		m, err := manifest.Load([]string{path}, manifest.Options{GroupLabels: true})
		want := hostsInListing(t, path+".json")
		// A lone file of empty groups is refused on purpose, since it may be a slip in another format.
		if err != nil && len(want) == 0 && strings.Contains(err.Error(), "an inventory with no hosts") {
			t.Logf("seed %d has no hosts, and is refused", seed)
			continue
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got := map[string]api.Host{}
		for _, h := range m.Hosts {
			got[h.Name] = api.Host{Labels: h.Labels, Taints: h.Taints}
		}
		// Ansible loses from its listing a host that is only in "all" and has the name of a group. Berth keeps it.
		if _, listed := want["db"]; !listed && !slices.ContainsFunc(someGroups, func(g string) bool { return got["db"].Labels["group/"+g] != "" }) {
			delete(got, "db")
		}
		if !reflect.DeepEqual(got, want) {
			files, _ := generateInventory(uint64(seed))
			for _, name := range slices.Sorted(maps.Keys(files)) {
				t.Logf("%s:\n%s", name, files[name])
			}
			t.Fatalf("seed %d:\ngot  %v\nwant %v", seed, got, want)
		}
	}
}

// hostsInListing returns the labels and taints that ansible-inventory's answer calls for.
func hostsInListing(t *testing.T, path string) map[string]api.Host {
	t.Helper()
	var listing map[string]struct {
		Hosts, Children []string
		Hostvars        map[string]struct {
			BerthLabels map[string]string `json:"berth_labels"`
			NodeLabels  map[string]string `json:"node_labels"`
			NodeTaints  []string          `json:"node_taints"`
		}
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &listing)
	}
	if err != nil {
		t.Fatal(err)
	}
	hosts := map[string]api.Host{}
	var visit func(group string, above []string)
	visit = func(group string, above []string) {
		if group != "all" && group != "ungrouped" {
			above = append(slices.Clip(above), group)
		}
		for _, name := range listing[group].Hosts {
			if _, seen := hosts[name]; !seen {
				vars := listing["_meta"].Hostvars[name]
				hosts[name] = api.Host{Labels: map[string]string{}, Taints: vars.NodeTaints}
				maps.Copy(hosts[name].Labels, vars.NodeLabels)
				maps.Copy(hosts[name].Labels, vars.BerthLabels)
			}
			for _, g := range above {
				hosts[name].Labels[fmt.Sprint("group/", g)] = "true"
			}
		}
		for _, child := range listing[group].Children {
			visit(child, above)
		}
	}
	visit("all", nil)
	return hosts
}
