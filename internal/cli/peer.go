package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

func peerCommand() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:     "peer COMMAND",
		Short:   "List, add and remove servers, and hand leadership over",
		Example: "  berth peer list\n  berth peer remove s3\n  berth peer transfer s2",
	}, peerListCommand(), peerAddCommand(), peerRemoveCommand(), peerTransferCommand())
}

func peerListCommand() *cobra.Command {
	return online(&cobra.Command{
		Use:     "list",
		Short:   "List the servers",
		Example: "  berth peer list\n  berth peer list -o json",
		Args:    arguments(0, 0),
	}, defaultTimeout, func(s *session, _ []string) error {
		status, err := s.client.Status(s.cmd.Context())
		if err != nil {
			return err
		}
		return s.show(peerList(status), func() { s.out.status(status) })
	})
}

// peerList has the shape of every other list.
func peerList(status *api.Status) *api.List[api.Peer] {
	return &api.List[api.Peer]{Revision: status.Revision, Items: status.Peers}
}

func peerAddCommand() *cobra.Command {
	return changing(&cobra.Command{
		Use:   "add NAME ADDRESS",
		Short: "Add a server that is waiting, or record a member's new address",
		Long: `Add a server that is waiting, or record a member's new address.

The server must be running. A new one has an empty data directory and a --peers that lists itself
and a member; it votes once it has caught up. One started with --join needs no such command.`,
		Example:           "  berth peer add s4 10.0.0.4:7420",
		Args:              arguments(2, 2),
		ValidArgsFunction: completeFirst(peerNames),
	}, defaultTimeout, func(s *session, args []string) error {
		defer s.progress.begin("adding %s", args[0])()
		return s.showMembers(s.client.AddPeer(s.cmd.Context(), args[0], args[1], s.options...))
	})
}

func peerRemoveCommand() *cobra.Command {
	return changing(&cobra.Command{
		Use:   "remove NAME",
		Short: "Take a server out of the cluster",
		Long: `Take a server out of the cluster. If it is running, it says so and exits.

This is refused if the healthy voters left would be no majority. A leader hands over first.`,
		Example:           "  berth peer remove s3",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(peerNames),
	}, defaultTimeout, func(s *session, args []string) error {
		return s.showMembers(s.client.RemovePeer(s.cmd.Context(), args[0], s.options...))
	})
}

func peerTransferCommand() *cobra.Command {
	return changing(&cobra.Command{
		Use:               "transfer [NAME]",
		Short:             "Hand leadership over to a server, or to the one best placed",
		Example:           "  berth peer transfer\n  berth peer transfer s2",
		Args:              arguments(0, 1),
		ValidArgsFunction: completeFirst(peerNames),
	}, defaultTimeout, func(s *session, args []string) error {
		to := ""
		if len(args) > 0 {
			to = args[0]
		}
		return s.showMembers(s.client.TransferLeadership(s.cmd.Context(), to, s.options...))
	})
}

func (s *session) showMembers(status *api.Status, err error) error {
	if errors.Is(err, api.CodeNotFound) {
		return errors.New(err.Error()) // it lists the servers, where the usual advice is to list hosts
	} else if err != nil {
		return err
	}
	return s.show(status, func() {
		if s.dryRun {
			s.out.line("The checks pass.")
			s.remindOfDryRun()
			return
		}
		s.out.status(status)
	})
}
