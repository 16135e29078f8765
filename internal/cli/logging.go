package cli

import (
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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
