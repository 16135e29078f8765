package compose

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/spec"
)

var (
	constraintPattern = regexp.MustCompile(`^([^\s=!]+)\s*(==|!=)\s*([^\s=,][^=,]*)$`)
	labelAttribute    = regexp.MustCompile(`^(?i:node|engine)\.(?i:labels)\.(.+)$`)
	// goArch maps the architecture names that Swarm takes from uname to those that Berth's agents report.
	goArch = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "i686": "386"}
)

func (c *converter) placement() error {
	placement, err := c.deploy.Section("placement", "constraints", "preferences", "max_replicas_per_node")
	if err != nil {
		return err
	}
	if err := each(placement, "constraints", c.constraint); err != nil {
		return err
	}
	if err := each(placement, "preferences", c.preference); err != nil {
		return err
	}
	limit, err := c.Count(placement.Last("max_replicas_per_node"), "max_replicas_per_node")
	if limit > 0 {
		c.workload.MaxPer = map[string]int{spec.ByHost: limit}
	}
	return err
}

func each(layers docker.Layers, key string, read func(*source.Node) error) error {
	items, err := layers.Items(key)
	for i := 0; i < len(items) && err == nil; i++ {
		err = read(items[i])
	}
	return err
}

func (c *converter) constraint(n *source.Node) error {
	text, err := c.Text(n, "a constraint")
	if err != nil {
		return err
	}
	if text == "" {
		c.Out.Warnf(n.Pos, "the constraint is empty, so it makes no rule")
		return nil
	}
	if err := docker.CheckRuleText(n.Pos, text); err != nil {
		return err
	}
	parts := constraintPattern.FindStringSubmatch(text)
	if parts == nil {
		return n.Errorf("the constraint %.128q must read ATTRIBUTE==VALUE or ATTRIBUTE!=VALUE, with one value", text)
	}
	attribute, value := parts[1], parts[3]
	term, join := docker.Equals, " || "
	if parts[2] == "!=" {
		term, join = docker.Differs, ", "
	}
	var selector string
	switch name := strings.ToLower(attribute); name {
	case "node.hostname":
		selector = term(spec.HostLabel, value)
	case "node.role":
		selector = term(name, value)
	// A host without an agent has no facts, so a label may stand in for them.
	case "node.platform.os":
		selector = term(spec.FactPrefix+"os", value) + join + term(name, value)
	case "node.platform.arch":
		selector = term(spec.FactPrefix+"arch", cmp.Or(goArch[strings.ToLower(value)], value)) + join + term(name, value)
	case "node.id", "node.ip":
		return n.Errorf("Berth does not know a host's %s; use node.hostname or a label", name)
	default:
		label := labelAttribute.FindStringSubmatch(attribute)
		if label == nil {
			return n.Errorf("%.128q is not an attribute of a node, so Swarm would place this nowhere; a label is written node.labels.KEY", attribute)
		}
		selector = term(label[1], value)
	}
	c.workload.AddRule(n.Pos, api.Rule{Host: selector, IgnoreCase: true})
	return nil
}

func (c *converter) preference(n *source.Node) error {
	if err := n.CheckKeys("a preference", "spread"); err != nil {
		return err
	}
	text, err := c.Text(n.Get("spread"), "spread")
	if err != nil {
		return err
	}
	if err := docker.CheckRuleText(n.Pos, text); err != nil {
		return err
	}
	switch label := labelAttribute.FindStringSubmatch(text); {
	case label == nil:
		c.Out.Warnf(n.Pos, "spread: %.128q is ignored, as it is by Swarm; write node.labels.KEY", text)
	case label[1] == spec.ByHost:
		c.Out.Warnf(n.Pos, "in Berth a spread over %q is one over hosts, whatever their label of that name says", spec.ByHost)
		fallthrough
	default:
		c.workload.AddSpread(n.Pos, label[1])
	}
	return nil
}
