package ansible

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

// The variables that bear on placement.
const (
	berthLabelsVar    = "berth_labels"
	nodeLabelsVar     = "openshift_node_labels"
	nodeGroupVar      = "openshift_node_group_name"
	nodeGroupsVar     = "openshift_node_groups"
	schedulableVar    = "openshift_schedulable"
	oldSchedulableVar = "openshift_scheduleable"
	releaseVar        = "openshift_release"
	priorityVar       = "ansible_group_priority"
)

const (
	vaultHeader = "$ANSIBLE_VAULT"
	// maxVarsDepth bounds the depth of folders below group_vars and host_vars, which also ends a loop of links.
	maxVarsDepth = 4
)

var (
	wantedVars     = []string{berthLabelsVar, nodeLabelsVar, nodeGroupVar, nodeGroupsVar, schedulableVar, oldSchedulableVar, releaseVar, priorityVar}
	varsExtensions = []string{".yml", ".yaml", ".json"}
)

// keep stores a variable if it bears on placement.
func (inv *inventory) keep(vars variables, pos source.Pos, name string, value *source.Node) {
	inv.openShift = inv.openShift || strings.HasPrefix(name, "openshift_")
	switch meant := source.NearMiss(name, wantedVars...); {
	case slices.Contains(wantedVars, name):
		vars[name] = value
	case meant != "":
		inv.out.Warnf(pos, "%s is ignored; did you mean %q?", name, meant)
	case strings.HasPrefix(name, "berth_") || name == "node_labels" || name == "node_taints":
		inv.out.Warnf(pos, "%.128s is ignored; an inventory gives Berth labels, through %s", name, berthLabelsVar)
	}
}

func (inv *inventory) keepAll(vars variables, n *source.Node) error {
	fields, err := n.AsMap("variables")
	for _, f := range fields {
		inv.keep(vars, f.Pos, f.Key, f.Value)
	}
	return err
}

// readVarsFolder reads group_vars or host_vars. varsOf returns nil for a name that the inventory lacks.
func (inv *inventory) readVarsFolder(folder string, varsOf func(name string) variables) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return source.PathError(folder, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		vars := varsOf(name)
		if extension := filepath.Ext(name); vars == nil && slices.Contains(varsExtensions, extension) {
			vars = varsOf(strings.TrimSuffix(name, extension))
		}
		if vars == nil {
			continue
		}
		if err := inv.readVars(filepath.Join(folder, name), vars, 1); err != nil {
			return err
		}
	}
	return nil
}

// readVars reads a file of variables, or a folder of them in the order of their names.
func (inv *inventory) readVars(path string, vars variables, depth int) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return inv.readVarsFile(path, vars)
	}
	if depth > maxVarsDepth {
		return source.Pos{File: path}.Errorf("folders of variables are nested deeper than the limit of %d", maxVarsDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return source.PathError(path, err)
	}
	for _, entry := range entries {
		name, extension := entry.Name(), filepath.Ext(entry.Name())
		if name[0] == '.' || strings.HasSuffix(name, "~") || extension != "" && !slices.Contains(varsExtensions, extension) {
			continue
		}
		if err := inv.readVars(filepath.Join(path, name), vars, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (inv *inventory) readVarsFile(path string, vars variables) error {
	f, err := source.Open(path)
	if err != nil {
		return err
	}
	if strings.HasPrefix(f.Text, vaultHeader) {
		inv.out.Warnf(f.At(1), "this file is encrypted, so any labels in it are not read")
		return nil
	}
	documents, err := source.Parse(f, inv.out.WarnOfRepeats)
	for i := 0; i < len(documents) && err == nil; i++ {
		err = inv.keepAll(vars, documents[i])
	}
	return err
}

// structured returns a variable that is wanted as a dict or list, and may be written as the text of one.
func (inv *inventory) structured(name string, n *source.Node) (*source.Node, error) {
	if !n.Is(source.String) {
		return n, nil
	}
	if parsed := inv.literals[n]; parsed != nil {
		return parsed, nil
	}
	if _, err := staticText(name, n); err != nil {
		return nil, err
	}
	parsed, err := parseLiteral(n.Pos, n.Text)
	if err != nil {
		return nil, n.Errorf("%s is not a Python dict or list: %w", name, err)
	}
	inv.literals[n] = parsed
	return parsed, nil
}

// staticText refuses a value that only a run of Ansible could work out.
func staticText(what string, n *source.Node) (string, error) {
	text, err := n.AsText(what)
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.HasPrefix(text, vaultHeader) {
		return "", n.Errorf("%s is a Jinja template or is encrypted, and Berth evaluates neither; write the value out", what)
	}
	return text, err
}
