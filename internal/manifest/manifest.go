// Package manifest turns files into hosts, workloads and teams. It reads Berth's own YAML and JSON,
// Rancher 1.x stacks, Compose and Swarm files, Kubernetes Nodes and Ansible inventories.
//
// What bears on placement is honoured, or draws a warning or an error with its file and line.
// docs/formats.md maps each format to Berth.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/strictjson"
)

const (
	formatBerth      = "berth"
	formatRancher    = "rancher"
	formatCompose    = "compose"
	formatSwarm      = "swarm"
	formatKubernetes = "kubernetes"
	formatAnsible    = "ansible"
)

// Formats returns the names that Options.Format accepts.
func Formats() []string {
	return []string{formatBerth, formatRancher, formatCompose, formatSwarm, formatKubernetes, formatAnsible}
}

// Options says how files are read. The zero value is ready to use.
type Options struct {
	// Format is one of Formats, or empty to recognise each file's.
	Format string
	// Stack is the first half of the name STACK.SERVICE that a Rancher or Compose service gets.
	// It defaults to the name of the file's folder.
	Stack string
	// Env gives variables to Rancher and Compose files. It wins over EnvFiles, of which the later
	// wins. The process's own environment is never read.
	Env      map[string]string
	EnvFiles []string
	// Profiles turns on the Compose services that have one of these, or every one for "*". It defaults to the
	// variable COMPOSE_PROFILES.
	Profiles []string
	// WithData gives a Compose service's workload its definition as data, and its update, stopTimeout and job.
	WithData bool
	// Agentless marks every host as agentless.
	Agentless bool
	// GroupLabels gives each Ansible host a label for every group that it is in.
	GroupLabels bool
	// AllowUnnamed reads placement requests: a workload may leave out its name and its kind.
	AllowUnnamed bool
	// Stdin is what the path "-" reads.
	Stdin io.Reader
}

// Manifest is what a set of files declares, in an order that is the same every time. Every object is valid.
type Manifest struct {
	Hosts     []api.Host
	Workloads []api.Workload
	Teams     []api.Team
	// Profiles has the profiles of the Compose services, whether they are on or not, with repeats.
	Profiles []string
	// Warnings each read "file:line: message".
	Warnings []string
}

// Load reads files, folders and, for the path "-", opts.Stdin. An error in a file reads
// "file:line: message". Files that declare nothing give an empty Manifest.
func Load(paths []string, opts Options) (*Manifest, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errors.New("no files are named")
	}
	l, err := newLoader(opts)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		l.argument, l.path = i, path
		if err := l.loadPath(path); err != nil {
			return nil, err
		}
	}
	if err := l.convertInventories(); err != nil {
		return nil, err
	}
	if err := l.convertStacks(); err != nil {
		return nil, err
	}
	return l.manifest(), nil
}

func (o Options) check() error {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return fmt.Errorf("unknown format %.64q%s", o.Format, strictjson.Suggest(o.Format, Formats()))
	}
	if o.Stack != "" {
		return spec.Within("stack", spec.CheckName(o.Stack))
	}
	return nil
}

func (l *loader) manifest() *Manifest {
	for i := range l.out.Hosts {
		l.out.Hosts[i].Agentless = l.out.Hosts[i].Agentless || l.opts.Agentless
	}
	return &Manifest{Hosts: l.out.Hosts, Workloads: l.out.Workloads, Teams: l.out.Teams, Profiles: l.profiles, Warnings: l.out.Warnings}
}
