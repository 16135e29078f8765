package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/strictjson"
)

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see '%s --help'", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// many is the most of a command that takes any number of arguments.
const many = 1 << 20

func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch usage := strings.TrimSuffix(cmd.UseLine(), " [flags]"); {
		case len(args) < least:
			return usageError(cmd, "too few arguments: the form is '%s'", usage)
		case len(args) > most:
			return usageError(cmd, "unexpected argument %q: the form is '%s'", args[most], usage)
		}
		return nil
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedName() == "token" {
			return fmt.Errorf("there is no --token, since other users can see a command line; use --token-file or %s", tokenVariable)
		}
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		if hint := strictjson.Suggest("--"+unknown.GetSpecifiedName(), known); strings.HasSuffix(hint, "?") {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	return usageError(cmd, "%v", err)
}

// commandGroup makes a command that only holds others, and refuses a word that is none of them.
func commandGroup(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.Args = arguments(0, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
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

func refuseUnknownHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error {
			if _, _, err := root.Find(topic); err != nil {
				return usageError(root, "there is no command %q", strings.Join(topic, " "))
			}
			return nil
		}
	}
}
