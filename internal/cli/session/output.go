package session

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/render"
)

// formatValue is a pflag.Value that takes one of some formats.
type formatValue struct {
	chosen  *render.Format
	allowed []render.Format
}

func outputFlag(cmd *cobra.Command, chosen *render.Format, allowed []render.Format) {
	cmd.Flags().VarP(formatValue{chosen, allowed}, "output", "o", render.Alternatives(allowed))
	complete.Flag(cmd, "output", complete.OneOf(allowed...))
}

func (v formatValue) String() string { return string(*v.chosen) }

func (formatValue) Type() string { return "format" }

func (v formatValue) Set(value string) error {
	if *v.chosen = render.Format(value); !slices.Contains(v.allowed, *v.chosen) {
		return errors.New("must be " + render.Alternatives(v.allowed))
	}
	return nil
}

// Show prints a value as data if that was asked for, and otherwise calls forPeople.
func (s *Session) Show(value any, forPeople func()) error {
	switch s.Format {
	case render.JSON:
		return s.Out.JSON(value)
	case render.YAML:
		if s.shownYAML {
			s.Out.Line("---")
		}
		s.shownYAML = true
		return s.Out.YAML(value)
	default:
		forPeople()
		return nil
	}
}

// ShowResult prints what a write changed.
func (s *Session) ShowResult(result *api.Result, err error) error {
	if err != nil {
		return err
	}
	s.ErrOut.Warn(result.Warnings...)
	return s.Show(result, func() {
		if len(result.Events) == 0 {
			s.Out.Line("Nothing changed.")
		}
		for i := range result.Events {
			s.Out.Event(&result.Events[i])
		}
		if w := result.Workload; w != nil && w.Status != nil && len(w.Status.Reasons) > 0 {
			s.Out.WorkloadSummary(w)
		}
		s.RemindOfDryRun()
	})
}

// RemindOfDryRun says that nothing was changed, if this is a dry run.
func (s *Session) RemindOfDryRun() {
	if s.DryRun {
		s.ErrOut.Line("This was a dry run. Leave out --dry-run to do it.")
	}
}
