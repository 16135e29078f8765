package inspect

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func statusCommand() *cobra.Command {
	return session.Online(&cobra.Command{
		Use:   "status",
		Short: "Show the leader, each server's health and lag, and what needs attention",
		Long: `Show the leader, and each server's health and lag, as the server asked sees them. It needs no quorum.

It then lists what needs attention, such as lost hosts and pending replicas. The exit code is 0 all the same.`,
		Example: "  berth status\n  berth status --server 10.0.0.2:7420 -o json",
		Args:    usage.Args(0, 0),
	}, session.DefaultTimeout, func(s *session.Session, _ []string) error {
		status, err := s.Client.Status(s.Cmd.Context())
		if err != nil {
			return err
		}
		return s.Show(status, func() {
			s.Out.Status(status)
			s.Out.Attention(status.Attention)
		})
	})
}
