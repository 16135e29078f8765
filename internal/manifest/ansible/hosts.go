package ansible

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/spec"
)

const (
	groupLabelPrefix = "group/"
	// maxLabelBytes bounds what a few lines can ask for by giving many labels to a range of hosts.
	maxLabelBytes = source.MaxFileBytes
	// labelOverhead is the punctuation around a label in JSON.
	labelOverhead = len(`"":"",`)
)

// Options says how an inventory is read.
type Options struct {
	// Folder holds group_vars and host_vars. If it is empty, none are read.
	Folder string
	// GroupLabels gives each host the label group/NAME=true for every group that it is in.
	GroupLabels bool
}

// draft is a host with its groups and the variables in force.
type draft struct {
	api.Host
	places  source.Places
	lineage []*group
	vars    variables
}

func (inv *inventory) convert(opts Options) error {
	for _, g := range inv.groups {
		if err := inv.resolve(g); err != nil {
			return err
		}
	}
	if err := inv.readFolders(opts.Folder); err != nil {
		return err
	}
	labelBytes := 0
	for _, h := range inv.hosts {
		d, err := inv.newDraft(h)
		if err != nil {
			return err
		}
		if !inv.isNode(d) {
			continue
		}
		if err := inv.describe(d, opts); err != nil {
			return err
		}
		for key, value := range d.Labels {
			labelBytes += len(key) + len(value) + labelOverhead
		}
		if labelBytes > maxLabelBytes {
			return h.Errorf("the hosts' labels add up to more than the limit of %d MiB", maxLabelBytes>>20)
		}
		if err := inv.out.AddHost(d.Host, &d.places); err != nil {
			return err
		}
	}
	return nil
}

func (inv *inventory) readFolders(folder string) error {
	if folder == "" {
		return nil
	}
	err := inv.readVarsFolder(filepath.Join(folder, "group_vars"), func(name string) variables {
		if g := inv.groupsBy[name]; g != nil {
			return g.fromFile
		}
		return nil
	})
	if err != nil {
		return err
	}
	return inv.readVarsFolder(filepath.Join(folder, "host_vars"), func(name string) variables {
		if h := inv.hostsBy[name]; h != nil {
			return h.own
		}
		return nil
	})
}

// newDraft applies Ansible's precedence: the inventory's group variables, then group_vars, then
// the host's own. A later dict replaces an earlier one whole.
func (inv *inventory) newDraft(h *host) (*draft, error) {
	groups := h.groups
	if len(groups) > 1 {
		groups = slices.DeleteFunc(groups, func(g *group) bool { return g.name == ungrouped })
	}
	lineage, err := inv.lineageOf(h.Pos, groups)
	d := &draft{Host: api.Host{Name: h.name}, places: source.Places{Whole: h.Pos}, lineage: lineage, vars: variables{}}
	for _, g := range lineage {
		maps.Copy(d.vars, g.inline)
	}
	for _, g := range lineage {
		maps.Copy(d.vars, g.fromFile)
	}
	maps.Copy(d.vars, h.own)
	return d, err
}

func (d *draft) isIn(name string) bool {
	return slices.ContainsFunc(d.lineage, func(g *group) bool { return g.name == name })
}

func (inv *inventory) describe(d *draft, opts Options) error {
	if opts.GroupLabels {
		d.Labels = map[string]string{}
		for _, g := range d.lineage {
			if g.name != rootGroup && g.name != ungrouped {
				d.setLabel(g.Pos, groupLabelPrefix+g.name, "true")
			}
		}
	}
	if err := inv.nodeGroupLabels(d); err != nil {
		return err
	}
	for _, name := range []string{nodeLabelsVar, berthLabelsVar} {
		if err := inv.addLabels(d, name, d.vars[name]); err != nil {
			return err
		}
	}
	return d.schedulable()
}

func (d *draft) setLabel(pos source.Pos, key, value string) {
	d.Labels[key] = value
	d.places.Set("labels."+key, pos)
}

// addLabels reads a dict, or a list of "k=v". Even an empty one declares the host's labels.
func (inv *inventory) addLabels(d *draft, name string, n *source.Node) error {
	n, err := inv.structured(name, n)
	switch {
	case err != nil || n.Is(source.Null):
		return err
	case !n.Is(source.Map) && !n.Is(source.List):
		return n.Errorf("%s must be a dict, or a list of key=value", name)
	case len(n.Fields)+len(n.Items) > spec.MaxHostLabels:
		return n.Errorf("%s has more labels than the limit of %d", name, spec.MaxHostLabels)
	case d.Labels == nil:
		d.Labels = map[string]string{}
	}
	for i, f := range n.Fields {
		key, err := staticText("a label", &source.Node{Pos: f.Pos, Kind: source.String, Text: f.Key, Quoted: f.Quoted})
		if err != nil {
			return err
		}
		value, err := staticText("a label", f.Value)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(n.Fields[:i], func(earlier source.Field) bool { return earlier.Key == key }) {
			inv.out.Warnf(f.Pos, "the label %.128q is given twice, so its first value is lost", key)
		}
		d.setLabel(f.Pos, key, value)
	}
	for _, item := range n.Items {
		pair, err := staticText("a key=value label", item)
		if err != nil {
			return err
		}
		key, value, _ := strings.Cut(pair, "=")
		if err := source.CheckQuotes(item.Pos, value); err != nil {
			return err
		}
		d.setLabel(item.Pos, key, value)
	}
	return nil
}
