package ansible

import (
	"github.com/berth/berth/internal/manifest/internal/source"
)

func (inv *inventory) readYAML(doc *source.Node) error {
	if doc.Get("plugin").Is(source.String) {
		return doc.Locate("plugin").Errorf("this is a dynamic inventory; %s", saveFirst)
	}
	groups, err := doc.AsMap("an inventory")
	for _, entry := range groups {
		_, hosts, err := inv.yamlGroup(entry)
		if err != nil {
			return err
		}
		inv.list(hosts)
	}
	return err
}

// yamlGroup reads a group's keys in the file's order, since the last setting of a variable wins. It returns the
// group's own hosts ahead of its children's, whichever key came first.
func (inv *inventory) yamlGroup(entry source.Field) (*group, []*host, error) {
	g, err := inv.group(entry.Pos, entry.Key)
	if err != nil {
		return nil, nil, err
	}
	g.declared = true
	if err := entry.Value.CheckKeys("the group "+entry.Key, groupKeys...); err != nil {
		return nil, nil, err
	}
	var own, below []*host
	addHosts := func(h source.Field) error {
		vars := variables{}
		if err := inv.keepAll(vars, h.Value); err != nil {
			return err
		}
		hosts, err := inv.addHosts(h.Pos, h.Key, g, vars)
		own = append(own, hosts...)
		return err
	}
	addChild := func(c source.Field) error {
		child, hosts, err := inv.yamlGroup(c)
		if err != nil {
			return err
		}
		below = append(below, hosts...)
		return join(c.Pos, &child.parents, g)
	}
	fields, err := entry.Value.AsMap("a group")
	for i := 0; i < len(fields) && err == nil; i++ {
		switch f := fields[i]; f.Key {
		case "vars":
			err = inv.keepAll(g.inline, f.Value)
		case "hosts":
			err = eachEntry(f, addHosts)
		case "children":
			err = eachEntry(f, addChild)
		}
	}
	return g, append(own, below...), err
}

// eachEntry visits the map under a key, where a lone name stands for one empty entry.
func eachEntry(f source.Field, visit func(source.Field) error) error {
	if f.Value.Is(source.String) {
		return visit(source.Field{Pos: f.Value.Pos, Key: f.Value.Text})
	}
	entries, err := f.Value.AsMap(f.Key)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = visit(entries[i])
	}
	return err
}
