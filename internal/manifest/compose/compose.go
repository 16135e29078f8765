// Package compose reads Compose files and Swarm stack files.
package compose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/spec"
)

// Options says how a stack is read.
type Options struct {
	// Stack defaults to the file's own name key, and then to its folder.
	Stack     string
	Variables map[string]string
	// Runner says whether Compose or Swarm runs the file. It matters only if the file has no Swarm-only key.
	Runner Runner
}

// Runner is what a file is written for. That decides whether a published port binds its host.
type Runner uint8

// The runners. With Guess, a file is for Swarm if its version is 3.
const (
	Guess Runner = iota
	Compose
	Swarm
)

// Document is a parsed document and the file that it is from.
type Document struct {
	File *source.File
	Root *source.Node
}

// Recognise reports whether a document is in this format.
func Recognise(doc *source.Node) bool {
	return doc.Has("services") && !doc.Get("services").Has("hosts", "children", "vars") || doc.Get("include").Is(source.List)
}

type stack struct {
	docker.Expander
	name     string
	services docker.Services
	runner   Runner
	version3 bool
}

// isForSwarm reports whether a service's deploy has more than Compose files commonly put there.
func isForSwarm(deploy *source.Node) bool {
	return deploy.Has("mode", "replicas", "placement", "labels", "endpoint_mode", "update_config", "rollback_config")
}

// Convert reads a file and then those that override it.
func Convert(documents []Document, opts Options, out *source.Output) error {
	st := stack{Expander: docker.Expander{Variables: opts.Variables, Out: out}, runner: opts.Runner}
	var roots docker.Layers
	for _, doc := range documents {
		if err := st.read(doc); err != nil {
			return err
		}
		roots = append(roots, doc.Root)
	}
	var err error
	name := opts.Stack
	if name == "" {
		if name, err = st.Text(roots.Last("name"), "name"); err != nil {
			return err
		}
	}
	if st.name, err = docker.StackName(name, documents[0].File); err != nil {
		return err
	}
	for _, s := range st.services {
		if err := st.convert(s); err != nil {
			return err
		}
	}
	return nil
}

func (st *stack) read(doc Document) error {
	if f, ok := doc.Root.Field("include"); ok {
		return f.Errorf("include is not followed; name each file, or merge them first with docker compose config")
	}
	services := doc.Root.Get("services")
	if services == nil {
		return doc.Root.Errorf("a Compose file needs a services key")
	}
	entries, err := services.AsMap("services")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		s, err := st.services.Add(entry, services, docker.IsOverride(doc.File.Name))
		if err != nil {
			return err
		}
		st.version3 = st.version3 || docker.MajorVersion(doc.Root) == "3"
		if slices.ContainsFunc(s.Layers, func(layer *source.Node) bool { return isForSwarm(layer.Get("deploy")) }) {
			st.runner = Swarm
		}
	}
	return nil
}

func (st *stack) convert(s *docker.Service) error {
	if profiles := s.Last("profiles"); profiles != nil && len(profiles.Items) > 0 {
		st.Out.Warnf(profiles.Pos, "service %s is left out, since it runs only under a profile", s.Name)
		return nil
	}
	deploy, err := s.Section("deploy", "mode", "replicas", "placement", "resources", "labels",
		"endpoint_mode", "restart_policy", "update_config", "rollback_config")
	if err != nil {
		return err
	}
	c := converter{stack: st, service: s, deploy: deploy, workload: docker.NewBuilder(st.name, s)}
	for _, step := range []func() error{c.labels, c.count, c.placement, c.shares, c.reservations, c.ports, c.strayKeys} {
		if err := step(); err != nil {
			return err
		}
	}
	return c.workload.Finish(st.Out)
}

// converter turns one service into a workload.
type converter struct {
	*stack
	service  *docker.Service
	deploy   docker.Layers
	workload *docker.Builder
}

func (c *converter) labels() error {
	labels, err := c.Labels(slices.Concat(c.service.Get("labels"), c.deploy.Get("labels")))
	for _, l := range labels {
		if key := strings.ToLower(l.Key); strings.HasPrefix(key, "io.rancher.scheduler.") || key == "io.rancher.sidekicks" {
			return l.Errorf("%.128s belongs in a Rancher file, of version 1 or 2; here, use deploy", l.Key)
		}
		c.workload.SetLabel(l)
	}
	return err
}

func (c *converter) count() error {
	modeNode, replicas := c.deploy.Last("mode"), cmp.Or(c.deploy.Last("replicas"), c.service.Last("scale"))
	written, err := c.Text(modeNode, "mode")
	if err != nil {
		return err
	}
	mode, job := strings.CutSuffix(written, "-job")
	if job {
		c.Out.Warnf(modeNode.Pos, "Berth does not see a job finish, so %s keeps its place until it is deleted", c.workload.Name)
	}
	switch {
	case mode == "global" && replicas != nil:
		return replicas.Errorf("replicas cannot be given with mode %s", written)
	case mode == "global":
		c.workload.PerHost = true
	case mode != "replicated" && written != "":
		return modeNode.Errorf("mode must be replicated, global, replicated-job or global-job, not %.64q", written)
	case replicas == nil:
		c.workload.SetReplicas(c.service.Pos, 1)
	default:
		count, err := c.Count(replicas, "replicas")
		c.workload.SetReplicas(replicas.Pos, count)
		return err
	}
	return nil
}

func (c *converter) shares() error {
	shares, err := c.Shares(c.service)
	for _, share := range shares {
		owner := c.services.Find(share.Name)
		for _, s := range c.services {
			if owner == nil && share.Name != "" && s.Last("container_name").Spelling() == share.Name {
				owner = s
			}
		}
		if owner == nil {
			return share.Errorf("%s must run beside %.128q, which is not a service of this stack", c.service.Name, share.Name)
		}
		c.workload.AddRule(share.Pos, api.Rule{Near: docker.Equals(spec.WorkloadLabel, docker.WorkloadName(c.name, owner.Name))})
	}
	return err
}

// strayKeys reports the keys that affect placement and that Berth does not honour.
func (c *converter) strayKeys() error {
	if rules := docker.EnvironmentRules(c.service); len(rules) > 0 {
		return rules[0].Errorf("a rule in environment is read only in Rancher files; use deploy.placement.constraints, or --format rancher")
	}
	for _, layer := range c.service.Layers {
		c.Out.WarnOfNearMisses(layer, "deploy", "ports", "labels", "scale", "mem_reservation", "volumes_from", "network_mode")
		for _, f := range layer.Fields {
			switch f.Key {
			case "mode", "replicas", "placement", "constraints", "preferences", "resources", "reservations", "max_replicas_per_node":
				c.Out.Warnf(f.Pos, "%s is ignored here; it belongs under deploy", f.Key)
			case "platform":
				c.Out.Warnf(f.Pos, "platform does not choose hosts; add a node.platform constraint if it should")
			case "gpus":
				c.Out.Warnf(f.Pos, "gpus reserves nothing; use deploy.resources.reservations")
			}
		}
	}
	for _, volumes := range c.service.Get("volumes") {
		for _, volume := range volumes.Items {
			if volume.Get("type").Spelling() == "cluster" {
				c.Out.Warnf(volume.Pos, "Berth does not know which hosts reach a cluster volume; add a constraint if only some do")
			}
		}
	}
	return nil
}
