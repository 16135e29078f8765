package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/client"
)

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

// offline makes a command that needs no server, so its session has no client.
func offline(cmd *cobra.Command, formats string, run func(*session) error) *cobra.Command {
	s := &session{cmd: cmd}
	cmd.Flags().VarP(&s.format, "output", "o", formats)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s.out, s.errOut = printer{cmd.OutOrStdout()}, printer{cmd.ErrOrStderr()}
		return run(s)
	}
	return cmd
}

func (s *session) include(wanted bool, option client.Option) {
	if wanted {
		s.options = append(s.options, option)
	}
}
