package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
)

// fileFlags are the flags that say which files to read, and how.
type fileFlags struct {
	paths   []string
	env     []string
	options manifest.Options
}

func addFileFlags(cmd *cobra.Command) *fileFlags {
	f, flags := new(fileFlags), cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.paths, "file", "f", nil, "a file, a folder, or - for stdin; give a `path` as often as needed")
	flags.StringVar(&f.options.Format, "format", "", "the files' `format`, in place of recognising it: "+strings.Join(manifest.Formats(), ", "))
	flags.StringVar(&f.options.Stack, "stack", "", "the `name` of the stack that owns what the files declare, and the STACK of STACK.SERVICE")
	flags.StringArrayVar(&f.env, "env", nil, "a variable for Rancher and Compose files, as `KEY=VALUE`")
	flags.StringArrayVar(&f.options.EnvFiles, "env-file", nil, "a `file` of variables, one KEY=VALUE to a line")
	return f
}

// addHostFlags adds the flags that change what is declared of a host.
func (f *fileFlags) addHostFlags(cmd *cobra.Command) *fileFlags {
	cmd.Flags().BoolVar(&f.options.Agentless, "agentless", false, "expect no agent on the files' hosts, and count them as ready")
	cmd.Flags().BoolVar(&f.options.GroupLabels, "group-labels", false, "label each Ansible host group/NAME=true for every group it is in")
	return f
}

// onlyFiles refuses arguments. One is most often a path, as when a shell expands -f *.yaml.
func onlyFiles(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(cmd, "unexpected argument %q; give each file its own -f, or name their folder", args[0])
	}
	return nil
}

// read prints the files' warnings, and returns what they declare as a request.
func (f *fileFlags) read(cmd *cobra.Command) (apply api.Apply, err error) {
	if len(f.paths) == 0 {
		return apply, usageError(cmd, "name a file or folder with -f, or stdin with -f -")
	}
	options := f.options
	options.Stdin = cmd.InOrStdin()
	if options.Env, err = parsePairs[string]("--env", f.env); err != nil {
		return apply, err
	}
	m, err := manifest.Load(f.paths, options)
	if err != nil {
		return apply, err
	}
	printer{cmd.ErrOrStderr()}.warnings(m.Warnings)
	apply = api.Apply{Hosts: m.Hosts, Workloads: m.Workloads, Stack: options.Stack}
	for _, o := range objectsOf(&apply) {
		if apply.Stack != "" && *o.stack != "" && *o.stack != apply.Stack {
			return apply, fmt.Errorf("the %s %s has the stack %s, but --stack is %s; leave out one of them", o.kind, o.name, *o.stack, apply.Stack)
		}
	}
	return apply, nil
}

var errNothingDeclared = errors.New("the files declare no hosts and no workloads")

func declaresNothing(apply *api.Apply) bool { return len(apply.Hosts)+len(apply.Workloads) == 0 }

// declared is what hosts and workloads have in common.
type declared struct {
	kind  kind
	name  string
	stack *string
}

func objectsOf(apply *api.Apply) (objects []declared) {
	for i := range apply.Hosts {
		objects = append(objects, declared{hostKind, apply.Hosts[i].Name, &apply.Hosts[i].Stack})
	}
	for i := range apply.Workloads {
		objects = append(objects, declared{workloadKind, apply.Workloads[i].Name, &apply.Workloads[i].Stack})
	}
	return objects
}

func namesOf(apply *api.Apply, of kind) (names []string) {
	for _, o := range objectsOf(apply) {
		if o.kind == of {
			names = append(names, o.name)
		}
	}
	return names
}
