package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// showResult prints what a write changed.
func (s *session) showResult(result *api.Result, err error) error {
	if err != nil {
		return err
	}
	s.errOut.warnings(result.Warnings)
	return s.show(result, func() {
		if len(result.Events) == 0 {
			s.out.line("Nothing changed.")
		}
		for i := range result.Events {
			s.out.line("%s", eventText(&result.Events[i]))
		}
		if w := result.Workload; w != nil && len(w.Status.Reasons) > 0 {
			s.out.progress(w)
		}
		s.remindOfDryRun()
	})
}

func (s *session) remindOfDryRun() {
	if s.dryRun {
		s.errOut.line("This was a dry run. Leave out --dry-run to do it.")
	}
}

type writeByName func(context.Context, string, ...client.Option) (*api.Result, error)

// writeEach makes one write for each name, and stops at the first that fails.
func (s *session) writeEach(names []string, write writeByName) error {
	for _, name := range names {
		if err := s.showResult(write(s.cmd.Context(), name, s.options...)); err != nil {
			return err
		}
	}
	return nil
}

func scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale WORKLOAD REPLICAS",
		Short: "Set a workload's replica count",
		Long: `Set a workload's replica count. New replicas that do not fit are pending until there is room.
Scaling down removes the replicas whose loss best keeps the spread.`,
		Example: "  berth scale web 5\n  berth scale web --replicas 2 --dry-run",
		Args:    arguments(1, 2),
	}
	flag := cmd.Flags().String("replicas", "", "the `count`, in place of the second argument")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		if cmd.Flags().Changed("replicas") {
			args = append(args, *flag)
		}
		if len(args) != 2 {
			return usageError(cmd, "give the replica count once, as in 'berth scale %s 3'", args[0])
		}
		replicas, err := strconv.Atoi(args[1])
		if err != nil {
			return usageError(cmd, "the replica count must be a whole number, not %q", args[1])
		}
		return s.showResult(s.client.Scale(cmd.Context(), args[0], replicas, s.options...))
	})
}

func labelCommand() *cobra.Command {
	return writing(&cobra.Command{
		Use:   "label HOST KEY=VALUE|KEY-...",
		Short: "Set or remove a host's labels",
		Long: `Set or remove a host's labels. The edits outlast restarts of its agent, until the host's labels
are next declared. Replicas that an edit makes illegal move in the same revision.`,
		Example: "  berth label web-a1 disk=ssd\n  berth label web-a1 role=infra legacy- --dry-run",
		Args:    arguments(2, many),
	}, defaultTimeout, func(s *session, args []string) error {
		var assignments, remove []string
		for _, edit := range args[1:] {
			if key, removes := strings.CutSuffix(edit, "-"); strings.Contains(edit, "=") {
				assignments = append(assignments, edit)
			} else if removes {
				remove = append(remove, key)
			} else {
				return fmt.Errorf("%q must be KEY=VALUE to set a label, or KEY- to remove one", edit)
			}
		}
		set, err := parsePairs[string]("the command", assignments)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(remove, func(key string) bool { _, both := set[key]; return both }); i >= 0 {
			return fmt.Errorf("the command both sets and removes %q", remove[i])
		}
		return s.showResult(s.client.EditLabels(s.cmd.Context(), args[0], set, remove, s.options...))
	})
}
