package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/client"
)

// session is what a command works with.
type session struct {
	cmd       *cobra.Command
	client    *client.Client
	options   []client.Option // from --stale, or --dry-run and --force
	format    format
	dryRun    bool
	out       printer
	errOut    printer
	progress  *progress
	shownYAML bool // so the next document needs a separator
}

type action func(s *session, args []string) error

// offline makes a command that needs no server, so its session has no client.
func offline(cmd *cobra.Command, formats []format, run action) *cobra.Command {
	s := &session{cmd: cmd}
	outputFlag(cmd, &s.format, formats)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.out, s.errOut, s.progress = printer{cmd.OutOrStdout()}, printer{cmd.ErrOrStderr()}, progressOf(cmd)
		return run(s, args)
	}
	return cmd
}

// online makes a command that talks to a cluster.
func online(cmd *cobra.Command, timeout time.Duration, run action) *cobra.Command {
	c := connectionFlags(cmd, timeout)
	asServerFlag(cmd, &c.asServer)
	return offline(cmd, allFormats, func(s *session, args []string) error {
		observed, done, err := c.observedClient(s.progress)
		if err != nil {
			return err
		}
		defer done()
		s.client = observed
		return run(s, args)
	})
}

// reading makes a command that reads the cluster's state.
func reading(cmd *cobra.Command, run action) *cobra.Command {
	stale := cmd.Flags().Bool("stale", false, "read the server asked, which works without a leader and may be out of date")
	return online(cmd, defaultTimeout, func(s *session, args []string) error {
		s.include(*stale, client.Stale())
		return run(s, args)
	})
}

// changing makes a command that changes the cluster, and so has a dry run.
func changing(cmd *cobra.Command, timeout time.Duration, run action) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would happen, and change nothing")
	return online(cmd, timeout, func(s *session, args []string) error {
		s.dryRun = *dryRun
		s.include(*dryRun, client.DryRun())
		return run(s, args)
	})
}

// writing makes a command whose change can be forced too.
func writing(cmd *cobra.Command, timeout time.Duration, run action) *cobra.Command {
	force := cmd.Flags().Bool("force", false, "go ahead even if placed replicas are left with no host")
	return changing(cmd, timeout, func(s *session, args []string) error {
		s.include(*force, client.Force())
		return run(s, args)
	})
}

func (s *session) include(wanted bool, option client.Option) {
	if wanted {
		s.options = append(s.options, option)
	}
}
