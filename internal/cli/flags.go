package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/client"
)

const variableAnnotation = "variable"

// addWithVariables adds flags that each have a BERTH_ variable.
func addWithVariables(cmd *cobra.Command, define func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	define(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "BERTH_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		f.Annotations = map[string][]string{variableAnnotation: {variable}}
		f.Usage += " [$" + variable + "]"
	})
	cmd.Flags().AddFlagSet(flags)
}

// readEnvironment fills in the flags that were not given. The variable of a flag that can be
// repeated holds a comma list.
func readEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		for _, variable := range f.Annotations[variableAnnotation] {
			value := os.Getenv(variable)
			if f.Changed || value == "" || err != nil {
				continue
			}
			if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
				err = list.Replace(strings.Split(value, ","))
			} else if f.Value.Set(value) != nil {
				err = fmt.Errorf("%s: %q is not a valid %s", variable, value, f.Value.Type())
			}
		}
	})
	return err
}

// session is what a command that talks to a cluster works with.
type session struct {
	cmd     *cobra.Command
	client  *client.Client
	options []client.Option // from --stale, or --dry-run and --force
	format  format
	dryRun  bool
	out     printer
	errOut  printer
}

type action func(s *session, args []string) error

func (c *connection) attach(cmd *cobra.Command, prepare func(*session), run action) *cobra.Command {
	s := &session{cmd: cmd}
	cmd.Flags().VarP(&s.format, "output", "o", "json, yaml or wide")
	asServerFlag(cmd, &c.asServer)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if s.client, err = c.client(); err != nil {
			return err
		}
		defer s.client.Close()
		s.out, s.errOut = printer{cmd.OutOrStdout()}, printer{cmd.ErrOrStderr()}
		prepare(s)
		return run(s, args)
	}
	return cmd
}

// inspecting makes a command that asks one server about itself.
func inspecting(cmd *cobra.Command, run action) *cobra.Command {
	return connectionFlags(cmd, defaultTimeout).attach(cmd, func(*session) {}, run)
}

// reading makes a command that reads the cluster's state.
func reading(cmd *cobra.Command, run action) *cobra.Command {
	stale := cmd.Flags().Bool("stale", false, "read the server asked, which works without a leader and may be out of date")
	return connectionFlags(cmd, defaultTimeout).attach(cmd, func(s *session) { s.include(*stale, client.Stale()) }, run)
}

// writing makes a command that changes the cluster's state.
func writing(cmd *cobra.Command, timeout time.Duration, run action) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would happen, and change nothing")
	force := cmd.Flags().Bool("force", false, "go ahead even if placed replicas are left with no host")
	return connectionFlags(cmd, timeout).attach(cmd, func(s *session) {
		s.dryRun = *dryRun
		s.include(*dryRun, client.DryRun())
		s.include(*force, client.Force())
	}, run)
}

func (s *session) include(wanted bool, option client.Option) {
	if wanted {
		s.options = append(s.options, option)
	}
}

func logLevelFlag(cmd *cobra.Command, level string) (newLogger func() (hclog.Logger, error)) {
	addWithVariables(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&level, "log-level", level, "debug, info, warn or error")
	})
	return func() (hclog.Logger, error) {
		if hclog.LevelFromString(level) == hclog.NoLevel {
			return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", level)
		}
		return hclog.New(&hclog.LoggerOptions{Level: hclog.LevelFromString(level), Output: cmd.ErrOrStderr()}), nil
	}
}

// parsePairs reads the values of a repeated KEY=VALUE flag. It returns nil if there are none.
func parsePairs[V ~string](flag string, pairs []string) (map[string]V, error) {
	if len(pairs) == 0 {
		return nil, nil //nolint:nilnil // A nil map is a field left out.
	}
	parsed := map[string]V{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%s %q must be KEY=VALUE", flag, pair)
		}
		if _, repeated := parsed[key]; repeated {
			return nil, fmt.Errorf("%s gives %q twice", flag, key)
		}
		parsed[key] = V(value)
	}
	return parsed, nil
}
