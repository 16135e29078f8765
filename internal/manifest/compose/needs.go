package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/manifest/internal/source"
)

// coresPattern splits a decimal after its thousandths.
var coresPattern = regexp.MustCompile(`^(\d+|\d*\.\d{1,3}|\d+\.)(\d*)$`)

func (c *converter) reservations() error {
	resources, err := c.deploy.Section("resources", "reservations", "limits")
	if err != nil {
		return err
	}
	reserved, err := resources.Section("reservations", "cpus", "memory", "generic_resources", "devices")
	if err != nil {
		return err
	}
	if err := c.cpus(reserved.Last("cpus")); err != nil {
		return err
	}
	if err := c.workload.ReserveMemory(&c.Expander, cmp.Or(reserved.Last("memory"), c.service.Last("mem_reservation"))); err != nil {
		return err
	}
	if err := each(reserved, "generic_resources", c.genericResource); err != nil {
		return err
	}
	return each(reserved, "devices", c.device)
}

// cpus rounds up to the thousandth of a core that Berth counts in.
func (c *converter) cpus(n *source.Node) error {
	text, err := c.Text(n, "cpus")
	if err != nil || text == "" {
		return err
	}
	parts := coresPattern.FindStringSubmatch(text)
	if parts == nil {
		return n.Errorf("cpus must be a number of cores such as 0.5, not %.64q", text)
	}
	if err := c.workload.Reserve(n.Pos, "cpu", api.Quantity(parts[1])); err != nil || strings.Trim(parts[2], "0") == "" {
		return err
	}
	return c.workload.Reserve(n.Pos, "cpu", "1m")
}

func (c *converter) genericResource(n *source.Node) error {
	if err := n.CheckKeys("a generic resource", "discrete_resource_spec"); err != nil {
		return err
	}
	discrete := n.Get("discrete_resource_spec")
	if !discrete.Has("kind") || !discrete.Has("value") {
		return n.Errorf("a generic resource needs a discrete_resource_spec with a kind and a value")
	}
	kind, err := c.Text(discrete.Get("kind"), "kind")
	if err != nil {
		return err
	}
	amount, err := c.Text(discrete.Get("value"), "value")
	if err != nil {
		return err
	}
	return c.workload.Reserve(n.Pos, kind, api.Quantity(amount))
}

func (c *converter) device(n *source.Node) error {
	capabilities, err := n.Get("capabilities").AsList("capabilities")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(capabilities, func(n *source.Node) bool { return n.Text == "gpu" || n.Text == "tpu" })
	if i < 0 || n.Has("device_ids") {
		return n.Errorf("Berth can reserve devices only as a count with the capability gpu or tpu")
	}
	count, err := c.Text(n.Get("count"), "count")
	if err != nil {
		return err
	}
	if count == "" || count == "all" || count == "-1" {
		c.Out.Warnf(n.Pos, "Berth cannot reserve all of a host's devices, so it reserves one; give a count")
		count = "1"
	}
	return c.workload.Reserve(n.Pos, capabilities[i].Text, api.Quantity(count))
}

// ports reserves the ports that bind the host. Swarm's ingress ports belong to the whole cluster.
func (c *converter) ports() error {
	return each(c.service.Layers, "ports", func(n *source.Node) error {
		if n.Is(source.Map) {
			return c.longPort(n)
		}
		if c.isIngress(n) {
			return nil
		}
		text, err := c.Text(n, "a port")
		if err != nil {
			return err
		}
		mapping, err := docker.ParseMapping(n.Pos, text)
		if err != nil {
			return err
		}
		return c.workload.Bind(n.Pos, mapping, c.Out)
	})
}

// isIngress reports whether a port without "mode: host" is a Swarm ingress port. It warns if that is a guess.
func (c *converter) isIngress(port *source.Node) bool {
	guessed := c.runner == Guess && c.version3
	if guessed && (strings.Contains(port.Text, ":") || port.Has("published")) {
		c.Out.Warnf(port.Pos, "this port is not reserved, since a version 3 file is read as a Swarm stack; "+
			"if Compose runs it, give --format compose or remove the version")
	}
	return guessed || c.runner == Swarm
}

func (c *converter) longPort(n *source.Node) error {
	if err := n.CheckKeys("a port", "target", "published", "protocol", "mode", "host_ip", "name", "app_protocol"); err != nil {
		return err
	}
	mode, err := c.Text(n.Get("mode"), "mode")
	switch {
	case err != nil:
		return err
	case mode != "" && mode != "ingress" && mode != "host":
		return n.Locate("mode").Errorf("a port's mode must be host or ingress, not %.64q", mode)
	case mode != "host" && c.isIngress(n):
		return nil
	}
	var m docker.Mapping
	for _, part := range []struct {
		key  string
		text *string
	}{{"host_ip", &m.Address}, {"published", &m.Published}, {"protocol", &m.Protocol}} {
		if *part.text, err = c.Text(n.Get(part.key), part.key); err != nil {
			return err
		}
	}
	return c.workload.Bind(n.Locate("published"), m, c.Out)
}
