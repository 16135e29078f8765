package manifest_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// A group has only later ones as children, so that there is no loop. That order is not the alphabet's.
	someGroups   = []string{"all", "site", "Zone", "web", "services", "db", "a-b", "a_b", "edge"}
	somePatterns = []string{"h1", "h2", "h3:2222", "h[1:3]", "h[2:6:2]", "n[08:10].example.com", "n09.example.com", "r[a:b]", "10.0.0.1", "db"}
	someHosts    = []string{"h1", "h2", "h3", "h4", "n09.example.com", "ra", "10.0.0.1", "db"}
	iniNames     = []string{"hosts", "10-a.ini", "2-b", "Z", "prod.inv", "north/hosts", "north/deep/more", "north.ini"}
	yamlNames    = []string{"hosts.yml", "05.yaml", "main", "north/a.yml", "south/hosts"}
	ignoredNames = []string{"hosts.bak", "hosts~", ".hidden", "notes.md", "notes.txt", "a.retry", "a.orig", "a.cfg", "old.bak/hosts"}
	varsEndings  = []string{"", ".yml", ".yaml", ".json", ".txt", "/main.yml", "/a", "/Z.json", "/sub/b.yaml", "/sub.d/c.yml", "/.hidden.yml", "/d.yml~"}
)

// inventoryGenerator writes inventories in which every setting of a variable has a value of its own, so that a result
// shows which one won.
type inventoryGenerator struct {
	*rand.Rand
	values int
}

// generateInventory returns the files of an inventory, and the one to name, or "" for the folder.
func generateInventory(seed uint64) (files map[string]string, named string) {
	g := &inventoryGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
	files = map[string]string{}
	for range 1 + g.IntN(5) {
		if g.IntN(2) == 0 {
			files[g.pick(iniNames)] = g.ini()
		} else {
			files[g.pick(yamlNames)] = g.yaml()
		}
	}
	if first := slices.Min(slices.Collect(maps.Keys(files))); g.IntN(5) == 0 {
		named = first
	}
	files[g.pick(ignoredNames)] = g.ini()
	// With variables at its top, the folder is one inventory and not a collection of them.
	files["group_vars/none.yml"] = "{}\n"
	for range g.IntN(14) {
		owner := g.pick([]string{"group_vars/" + g.pick(someGroups), "group_vars/" + g.pick([]string{"all", "ungrouped", "web"}), "host_vars/" + g.pick(someHosts)})
		name := g.pick([]string{"", "", "", "north/"}) + owner + g.pick(varsEndings)
		clashes := func(other string) bool {
			return strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(files)), clashes) {
			files[name] = g.dict(true) + "\n"
		}
	}
	return files, filepath.FromSlash(named)
}

func (g *inventoryGenerator) pick(from []string) string { return from[g.IntN(len(from))] }

// variables returns names and values that Python, YAML and JSON read alike.
func (g *inventoryGenerator) variables(ofGroup bool) (pairs [][2]string) {
	for _, name := range []string{"berth_labels", "node_labels", "node_taints", "other", "ansible_group_priority"} {
		g.values++
		switch {
		case g.IntN(3) > 0:
		case name == "node_taints":
			pairs = append(pairs, [2]string{name, fmt.Sprintf(`["t=v%d:NoSchedule"]`, g.values)})
		case name != "ansible_group_priority":
			pairs = append(pairs, [2]string{name, fmt.Sprintf(`{"%c%d": "v%d"}`, name[0], g.IntN(2), g.values)})
		case ofGroup:
			pairs = append(pairs, [2]string{name, fmt.Sprint(g.IntN(7) - 3)})
		}
	}
	return pairs
}

func (g *inventoryGenerator) dict(ofGroup bool) string {
	var entries []string
	for _, pair := range g.variables(ofGroup) {
		entries = append(entries, fmt.Sprintf("%q: %s", pair[0], pair[1]))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func (g *inventoryGenerator) hostLines() string {
	var text strings.Builder
	for range g.IntN(4) {
		text.WriteString(g.pick(somePatterns))
		for _, pair := range g.variables(false) {
			quoted := g.pick([]string{"'" + pair[1] + "'", fmt.Sprintf("%q", pair[1]), `"` + strings.ReplaceAll(pair[1], `"`, "'") + `"`})
			fmt.Fprintf(&text, "%s%s=%s", g.pick([]string{" ", " ", "\t", " word=a#b ", ` path="c:\d#" `}), pair[0], quoted)
		}
		text.WriteString(g.pick([]string{"\n", "\n", " # it's a note\n", "\n; a note\n"}))
	}
	return text.String()
}

func (g *inventoryGenerator) ini() string {
	var sections []string
	for range 1 + g.IntN(4) {
		i := g.IntN(len(someGroups))
		name := someGroups[i]
		if g.IntN(10) == 0 {
			name, i = "ungrouped", len(someGroups)-1
		}
		sections = append(sections, "["+name+"]\n"+g.hostLines())
		if g.IntN(2) == 0 {
			var lines strings.Builder
			for _, pair := range g.variables(true) {
				lines.WriteString(pair[0] + g.pick([]string{"=", " = "}) + pair[1] + "\n")
			}
			sections = append(sections, "["+name+":vars]\n"+lines.String())
		}
		if later := someGroups[i+1:]; len(later) > 0 && g.IntN(2) == 0 {
			child := g.pick(later)
			sections = append(sections, "["+name+":children]\n"+child+"\n", "["+child+"]\n"+g.hostLines())
		}
	}
	g.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return g.hostLines() + strings.Join(sections, "\n")
}

func (g *inventoryGenerator) yaml() string {
	var text strings.Builder
	g.yamlGroups(&text, "", someGroups)
	return text.String()
}

func (g *inventoryGenerator) yamlGroups(text *strings.Builder, indent string, from []string) {
	for _, i := range g.Perm(len(from))[:min(1+g.IntN(2), len(from))] {
		fmt.Fprintf(text, "%s%s:\n", indent, from[i])
		for _, key := range g.Perm(3) {
			switch {
			case g.IntN(4) == 0:
			case key == 0:
				fmt.Fprintf(text, "%s  vars: %s\n", indent, g.dict(true))
			case key == 1:
				fmt.Fprintf(text, "%s  hosts:\n", indent)
				for _, p := range g.Perm(len(somePatterns))[:g.IntN(4)] {
					fmt.Fprintf(text, "%s    %s: %s\n", indent, somePatterns[p], g.pick([]string{"", g.dict(false)}))
				}
			default:
				fmt.Fprintf(text, "%s  children:\n", indent)
				g.yamlGroups(text, indent+"    ", from[i+1:])
			}
		}
	}
}
