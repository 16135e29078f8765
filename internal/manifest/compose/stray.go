package compose

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/manifest/internal/source"
)

// strayKeys reports the keys of a service that affect placement and that Berth does not honour.
func (c *converter) strayKeys() error {
	if rules := docker.EnvironmentRules(c.service); len(rules) > 0 {
		return rules[0].Errorf("a rule in environment is read only in Rancher files; use deploy.placement.constraints, or --format rancher")
	}
	c.Out.WarnOfNearMisses(without(c.definition, "cpus"), "deploy", "ports", "labels", "scale", "mem_reservation", "volumes_from", "network_mode",
		"profiles", "extends", "label_file", "gpus", "runtime", extensionKey)
	for _, f := range c.definition.Fields {
		switch f.Key {
		case "mode", "replicas", "placement", "constraints", "preferences", "resources", "reservations", "max_replicas_per_node", "update_config":
			c.Out.Warnf(f.Pos, "%s is ignored here; it belongs under deploy", f.Key)
		case "platform":
			c.Out.Warnf(f.Pos, "platform does not choose hosts; add a node.platform constraint if it should")
		case "cpuset":
			c.Out.Warnf(f.Pos, "cpuset reserves nothing, and a host may lack those CPUs; use deploy.resources.reservations")
		case "network_mode":
			if w := c.workload; f.Value.Text == "host" && len(w.Ports) == 0 && !w.PerHost {
				c.Out.Warnf(f.Pos, "Berth does not know which ports %s binds on its host's network; list them in x-berth: {ports: [...]}", w.Name)
			}
		}
	}
	for _, deploy := range c.deploy {
		if f, ok := deploy.Field(extensionKey); ok {
			c.Out.Warnf(f.Pos, "%s is ignored here; it belongs on the service, beside deploy", extensionKey)
		}
	}
	return nil
}

// warnOfStrayTopKeys reports the keys of a document that hold work or rules, and that Berth does not read.
func (r *reader) warnOfStrayTopKeys(root *source.Node) {
	r.Out.WarnOfNearMisses(root, "services", "include")
	for _, f := range root.Fields {
		switch {
		case f.Key == "jobs":
			r.Out.Warnf(f.Pos, "jobs is ignored; write a job as a service with deploy.mode: replicated-job")
		case f.Key == extensionKey && !anyServiceHas(root, extensionKey):
			r.Out.Warnf(f.Pos, "%s is ignored here; it belongs on a service", extensionKey)
		case f.Value.Get("image").Is(source.String) && f.Key != "services" && !strings.HasPrefix(f.Key, "x-") && !strings.HasPrefix(f.Key, "."):
			r.Out.Warnf(f.Pos, "%.128s is ignored here; it belongs under services", f.Key)
		}
	}
}

func anyServiceHas(root *source.Node, key string) bool {
	return slices.ContainsFunc(fieldsOf(root.Get("services")), func(f source.Field) bool { return f.Value.Has(key) })
}
