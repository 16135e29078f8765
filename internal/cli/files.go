package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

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
	completeFlag(cmd, "format", oneOf(manifest.Formats()...))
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

// read returns what the files declare, as a request.
func (f *fileFlags) read(cmd *cobra.Command) (apply api.Apply, err error) {
	if len(f.paths) == 0 {
		return apply, usageError(cmd, "name a file or folder with -f, or stdin with -f -")
	}
	options := f.options
	if options.Env, err = parsePairs[string]("--env", f.env); err != nil {
		return apply, err
	}
	m, err := loadFiles(cmd, f.paths, options)
	if err != nil {
		return apply, err
	}
	apply = api.Apply{Hosts: m.Hosts, Workloads: m.Workloads, Stack: options.Stack}
	for _, o := range objectsOf(&apply) {
		if apply.Stack != "" && *o.stack != "" && *o.stack != apply.Stack {
			return apply, fmt.Errorf("the %s %s has the stack %s, but --stack is %s; leave out one of them", o.kind, o.name, *o.stack, apply.Stack)
		}
	}
	return apply, nil
}

// loadFiles reads files, and prints their warnings.
func loadFiles(cmd *cobra.Command, paths []string, options manifest.Options) (*manifest.Manifest, error) {
	stdin := &watchedInput{r: cmd.InOrStdin()}
	options.Stdin = stdin
	defer progressOf(cmd).follow(func() string {
		if slices.Contains(paths, "-") && !stdin.ended.Load() {
			return "" // someone may be typing, here or at a prompt further up the pipe
		}
		return "reading the files"
	})()
	m, err := interruptibly(cmd.Context(), func() (*manifest.Manifest, error) { return manifest.Load(paths, options) })
	if err != nil {
		return nil, err
	}
	printer{cmd.ErrOrStderr()}.warn(m.Warnings...)
	return m, nil
}

type watchedInput struct {
	r     io.Reader
	ended atomic.Bool
}

func (in *watchedInput) Read(p []byte) (int, error) {
	n, err := in.r.Read(p)
	in.ended.Store(err != nil)
	return n, err
}
