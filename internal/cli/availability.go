package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

// hostSetCommand makes a command that takes hosts by name or by selector.
func hostSetCommand(cmd *cobra.Command, run func(*session, api.HostSet) error) *cobra.Command {
	selector := cmd.Flags().StringP("selector", "l", "", "the hosts whose labels match this `selector`, in place of names")
	return changing(cmd, applyTimeout, func(s *session, args []string) error {
		if (len(args) == 0) == (*selector == "") {
			return usageError(cmd, "give hosts or --selector, and not both")
		}
		return run(s, api.HostSet{Hosts: args, Selector: *selector})
	})
}

func cordonCommand() *cobra.Command {
	return hostSetCommand(&cobra.Command{
		Use:               "cordon HOST... | -l SELECTOR",
		Short:             "Keep new work off hosts; what is there stays",
		Example:           "  berth cordon web-a1 web-a2\n  berth cordon -l zone=a",
		ValidArgsFunction: completeEach(hostNames),
	}, func(s *session, hosts api.HostSet) error {
		return s.showResult(s.client.CordonHosts(s.cmd.Context(), hosts, s.options...))
	})
}

func uncordonCommand() *cobra.Command {
	return hostSetCommand(&cobra.Command{
		Use:               "uncordon HOST... | -l SELECTOR",
		Short:             "Let hosts take new work again, and cancel their drain",
		Example:           "  berth uncordon web-a1\n  berth uncordon -l zone=a",
		ValidArgsFunction: completeEach(hostNames),
	}, func(s *session, hosts api.HostSet) error {
		return s.showResult(s.client.UncordonHosts(s.cmd.Context(), hosts, s.options...))
	})
}
