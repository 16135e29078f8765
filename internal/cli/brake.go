package cli

import (
	"github.com/spf13/cobra"
)

func brakeCommand() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "brake COMMAND",
		Short: "Override the brake on mass silence",
		Long: `While at least three hosts, and more than half of those with agents, are silent, none is marked lost:
the fault is then probably on Berth's side of the network. 'berth status' shows when this brake is on.`,
		Example: "  berth brake release --dry-run",
	}, writing(&cobra.Command{
		Use:     "release",
		Short:   "Mark the silent hosts lost, so that their replicas move",
		Example: "  berth brake release",
		Args:    arguments(0, 0),
	}, defaultTimeout, func(s *session, _ []string) error {
		return s.showResult(s.client.ReleaseBrake(s.cmd.Context(), s.options...))
	}))
}

func (p printer) brakeIsOn() {
	p.toned(caution, "The brake is on: most hosts are silent, so none is marked lost. If they are really gone, run 'berth brake release'.")
}
