package fileflags

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/usage"
)

// ApplyFlags are the flags that apply, diff and delete share.
type ApplyFlags struct {
	Files *Flags
	prune bool
}

// AddForApply adds the file flags, the host flags and --prune.
func AddForApply(cmd *cobra.Command) *ApplyFlags {
	f := &ApplyFlags{Files: Add(cmd).AddHostFlags(cmd)}
	cmd.Flags().BoolVar(&f.prune, "prune", false, "delete the hosts, workloads and teams of --stack that are not in the files")
	return f
}

// Request returns what the files declare. Empty files are an error unless the command was given --force.
func (f *ApplyFlags) Request(cmd *cobra.Command) (api.Apply, error) {
	if f.prune && f.Files.options.Stack == "" {
		return api.Apply{}, usage.Errorf(cmd, "--prune needs --stack, and deletes only that stack's objects")
	}
	apply, err := f.Files.Read(cmd)
	if force, _ := cmd.Flags().GetBool("force"); err == nil && DeclaresNothing(&apply) && !force {
		err = fmt.Errorf("%w; add --force if that is meant", ErrNothingDeclared)
	}
	apply.Prune = f.prune
	return apply, err
}
