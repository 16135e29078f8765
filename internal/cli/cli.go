// Package cli puts the commands together, runs one, and turns its error into a message and an exit code.
//
// Each group in the help is a package under command/, and no group imports another. A command parses flags,
// calls the client and prints: results to stdout, and the rest to stderr. To add one, write a function that
// wraps its action with package session, and list it in its group's Commands.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/command/change"
	"github.com/berth/berth/internal/cli/command/files"
	"github.com/berth/berth/internal/cli/command/inspect"
	"github.com/berth/berth/internal/cli/command/move"
	"github.com/berth/berth/internal/cli/command/operate"
	"github.com/berth/berth/internal/cli/command/release"
	"github.com/berth/berth/internal/cli/command/run"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/logging"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/terminal"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/version"
)

// Main runs a command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	progress, stopProgress := terminal.StartProgress(stderr)
	defer stopProgress()

	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	out := terminal.NewStream(stdout, progress)
	root.SetOut(out)
	root.SetErr(terminal.NewStream(stderr, progress))
	complete.Install(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = out.Err()
	}
	if err != nil && logging.WantsJSON(cmd, args) {
		return reportAsJSON(cmd, err)
	}
	return report(cmd, err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Berth decides which host each replica belongs on, and keeps that decision true",
		Example: `  berth dev                         three local servers and a sample fleet
  berth get hosts
  berth place api --replicas 3 --cpu 500m --host role=web --spread-by zone
  berth why train`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return settings.Read(cmd) },
	}
	root.SetVersionTemplate("berth {{.Version}}\n")
	root.SetFlagErrorFunc(usage.ExplainFlagError)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Run", run.Commands()...)
	group("Inspect", inspect.Commands()...)
	group("Change", change.Commands()...)
	group("Release", release.Commands()...)
	group("Move", move.Commands()...)
	group("Files", files.Commands()...)
	group("Operate", operate.Commands()...)
	root.AddCommand(versionCommand())
	usage.RefuseUnknownHelpTopics(root)
	return root
}

func versionCommand() *cobra.Command {
	return session.Offline(&cobra.Command{
		Use:     "version",
		Short:   "Print this build's version",
		Example: "  berth version",
		Args:    usage.Args(0, 0),
	}, render.DataFormats, func(s *session.Session, _ []string) error {
		return s.Show(map[string]string{"version": version.String()}, func() { s.Out.Line("berth %s", version.String()) })
	})
}
