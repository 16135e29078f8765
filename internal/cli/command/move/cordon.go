package move

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

// hostSetCommand makes a command that takes hosts by name or by selector.
func hostSetCommand(cmd *cobra.Command, run func(*session.Session, api.HostSet) error) *cobra.Command {
	selector := cmd.Flags().StringP("selector", "l", "", "the hosts whose labels match this `selector`, in place of names")
	return session.Writing(cmd, session.LongTimeout, func(s *session.Session, args []string) error {
		if (len(args) == 0) == (*selector == "") {
			return usage.Errorf(cmd, "give hosts or --selector, and not both")
		}
		return run(s, api.HostSet{Hosts: args, Selector: *selector})
	})
}

func cordonCommand() *cobra.Command {
	return hostSetCommand(&cobra.Command{
		Use:               "cordon HOST... | -l SELECTOR",
		Short:             "Keep new work off hosts; what is there stays",
		Example:           "  berth cordon web-a1 web-a2\n  berth cordon -l zone=a",
		ValidArgsFunction: complete.Each(complete.Hosts),
	}, func(s *session.Session, hosts api.HostSet) error {
		return s.ShowResult(s.Client.CordonHosts(s.Cmd.Context(), hosts, s.Options...))
	})
}

func uncordonCommand() *cobra.Command {
	return hostSetCommand(&cobra.Command{
		Use:               "uncordon HOST... | -l SELECTOR",
		Short:             "Let hosts take new work again, and cancel their drain",
		Example:           "  berth uncordon web-a1\n  berth uncordon -l zone=a",
		ValidArgsFunction: complete.Each(complete.Hosts),
	}, func(s *session.Session, hosts api.HostSet) error {
		return s.ShowResult(s.Client.UncordonHosts(s.Cmd.Context(), hosts, s.Options...))
	})
}
