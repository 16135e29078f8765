package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/spec"
)

var (
	volumeName = regexp.MustCompile(`^[A-Za-z0-9_][\w.-]*$`)
	// shortMount is "[SOURCE:]TARGET[:MODE]", where either path may start with a Windows drive.
	shortMount = regexp.MustCompile(`^(?:((?:[A-Za-z]:[\\/])?[^:]*):)?((?:[A-Za-z]:[\\/])?[^:]*)`)
	// oneHost is the selector of a rule that only one host can meet.
	oneHost = regexp.MustCompile(`^` + spec.HostLabel + `\s*=[^|]*$`)
)

// mount is an item of a service's volumes or devices.
type mount struct{ kind, source, target string }

func mountOf(n *source.Node) mount {
	if n.Kind == source.Map {
		return mount{n.Get("type").Spelling(), n.Get("source").Spelling(), n.Get("target").Spelling()}
	}
	parts := shortMount.FindStringSubmatch(n.Text)
	return mount{source: parts[1], target: parts[2]}
}

// localVolume returns the name of the volume that is mounted, if its data is on one host, and otherwise "".
func (p *Project) localVolume(n *source.Node) string {
	m := mountOf(n)
	if m.kind != "" && m.kind != "volume" || !volumeName.MatchString(m.source) {
		return ""
	}
	volume := p.volumes.Get(m.source)
	if driver := volume.Get("driver").Spelling(); driver != "" && driver != "local" {
		return ""
	}
	// The local driver can also mount a file server, or memory.
	options := volume.Get("driver_opts")
	if slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "tmpfs"}, options.Get("type").Spelling()) ||
		strings.Contains(options.Get("o").Spelling(), "addr=") {
		return ""
	}
	return m.source
}

func (p *Project) indexMounts() {
	p.mounters = map[string]source.Field{}
	for _, service := range fieldsOf(p.services) {
		for _, n := range listOf(service.Value.Get("volumes")) {
			if name := p.localVolume(n); p.enabled[service.Key] && p.mounters[name].Value == nil {
				p.mounters[name] = service
			}
		}
	}
}

// warnOfVolumes warns of each volume that the workload may be placed away from.
func (c *converter) warnOfVolumes() {
	w := c.workload
	pinned := w.PerHost || slices.ContainsFunc(w.Rules, func(r api.Rule) bool { return !r.Soft && oneHost.MatchString(r.Host) })
	stays := pinned || w.Fixed || w.MoveAfter == "never"
	joins := pinned || slices.ContainsFunc(w.Rules, func(r api.Rule) bool { return !r.Soft && r.Near != "" })
	for _, n := range listOf(c.service.Last("volumes")) {
		if n.Get("type").Spelling() == "cluster" {
			c.Out.Warnf(n.Pos, "Berth does not know which hosts reach a cluster volume; add a constraint if only some do")
		}
		name := c.localVolume(n)
		if name == "" {
			continue
		}
		if !stays {
			c.Out.Warnf(n.Pos, "the volume %.128s stays on its host if %s moves; to keep them together, give the service x-berth: {moveAfter: never}", name, w.Name)
		}
		if first := c.mounters[name]; first.Key != c.service.Name && !joins {
			c.Out.Warnf(n.Pos, "%s shares the volume %.128s with %s, and may be placed on another host; to keep them together, add the rule near: %s under x-berth",
				c.service.Name, name, first.Key, c.nearRule(first).Near)
		}
	}
}
