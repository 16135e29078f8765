package ansible

import (
	"slices"

	"github.com/berth/berth/internal/manifest/internal/source"
)

// RecogniseYAML reports whether a document is a YAML inventory.
func RecogniseYAML(doc *source.Node) bool {
	return doc.Get("plugin").Is(source.String) ||
		slices.ContainsFunc(doc.Fields, func(f source.Field) bool { return f.Value.Has("hosts", "children", "vars") })
}

// ConvertYAML reads one document of a file as a YAML inventory.
func ConvertYAML(f *source.File, doc *source.Node, opts Options, out *source.Output) error {
	if doc.Get("plugin").Is(source.String) {
		return doc.Locate("plugin").Errorf("this is a dynamic inventory; save its hosts first, with ansible-inventory --list --yaml")
	}
	groups, err := doc.AsMap("an inventory")
	if err != nil {
		return err
	}
	inv := newInventory(f, out)
	for _, entry := range groups {
		if _, err := inv.yamlGroup(entry); err != nil {
			return err
		}
	}
	return inv.convert(opts)
}

func (inv *inventory) yamlGroup(entry source.Field) (*group, error) {
	g, err := inv.group(entry.Pos, entry.Key)
	if err != nil {
		return nil, err
	}
	g.declared = true
	if err := entry.Value.CheckKeys("the group "+entry.Key, "hosts", "children", "vars"); err != nil {
		return nil, err
	}
	if err := inv.keepAll(g.inline, entry.Value.Get("vars")); err != nil {
		return nil, err
	}
	err = eachEntry(entry.Value, "hosts", func(h source.Field) error {
		vars := variables{}
		if err := inv.keepAll(vars, h.Value); err != nil {
			return err
		}
		return inv.addHosts(h.Pos, h.Key, g, vars)
	})
	if err != nil {
		return nil, err
	}
	return g, eachEntry(entry.Value, "children", func(c source.Field) error {
		child, err := inv.yamlGroup(c)
		if err != nil {
			return err
		}
		return join(c.Pos, &child.parents, g)
	})
}

// eachEntry visits the map under a key, where a lone name stands for one empty entry.
func eachEntry(parent *source.Node, key string, visit func(source.Field) error) error {
	n := parent.Get(key)
	if n.Is(source.String) {
		return visit(source.Field{Pos: n.Pos, Key: n.Text})
	}
	entries, err := n.AsMap(key)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = visit(entries[i])
	}
	return err
}
