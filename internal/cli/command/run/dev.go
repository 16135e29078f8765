package run

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/logging"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/dev"
)

func devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dev",
		Short:   "Run three local servers and a sample fleet, until Ctrl-C",
		Example: "  berth dev\n  berth dev --listen 127.0.0.1:8420",
		Args:    usage.Args(0, 0),
	}
	var listen string
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&listen, "listen", api.DefaultAddress, "`address` of the first server; the others take free ports")
	})
	newLogger := logging.AddFlags(cmd, "error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logger, err := newLogger()
		if err != nil {
			return err
		}
		return dev.Run(cmd.Context(), listen, logger, func(addresses []string) {
			out := render.NewPrinter(cmd.OutOrStdout())
			out.Line("Berth is running on %s, with a sample fleet.", strings.Join(addresses, ", "))
			out.Line("Its dashboard is at http://%s/", addresses[0])
			out.Line("Nothing is kept after Ctrl-C. In another terminal, try:")
			out.Line("")
			if addresses[0] != api.DefaultAddress {
				out.Line("  export BERTH_SERVER=%s", strings.Join(addresses, ","))
			}
			out.Line("  berth status")
			out.Line("  berth get hosts")
			out.Line("  berth place api --replicas 3 --cpu 500m --host role=web --spread-by zone")
			out.Line("  berth why train")
		})
	}
	return cmd
}
