// Package cli holds the commands and their output. A command parses flags, calls the client and
// prints: results to stdout, and the rest to stderr.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/version"
)

// Main runs a command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	progress, stopProgress := startProgress(stderr)
	defer stopProgress()

	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	out := newStream(stdout, progress)
	root.SetOut(out)
	root.SetErr(newStream(stderr, progress))
	addCompletion(root)
	cmd, err := root.ExecuteContextC(ctx)
	if failure := out.failure.Load(); err == nil && failure != nil {
		err = *failure
	}
	if err != nil && logsAsJSON(cmd, args) {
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
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readSettings(cmd) },
	}
	root.SetVersionTemplate("berth {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Run", serverCommand(), agentCommand(), devCommand())
	group("Inspect", statusCommand(), getCommand(), describeCommand(), whyCommand(), eventsCommand(), auditCommand())
	group("Change", placeCommand(), scaleCommand(), renewCommand(), labelCommand(), deleteCommand())
	group("Move", cordonCommand(), drainCommand(), uncordonCommand(), moveCommand(), readyCommand(), failCommand(), rebalanceCommand(), brakeCommand())
	group("Files", applyCommand(), diffCommand(), convertCommand(), simulateCommand())
	group("Operate", initCommand(), tokenCommand(), peerCommand(), snapshotCommand(), recoverCommand())
	root.AddCommand(versionCommand())
	refuseUnknownHelpTopics(root)
	return root
}

func versionCommand() *cobra.Command {
	return offline(&cobra.Command{
		Use:     "version",
		Short:   "Print this build's version",
		Example: "  berth version",
		Args:    arguments(0, 0),
	}, dataFormats, func(s *session, _ []string) error {
		return s.show(map[string]string{"version": version.String()}, func() { s.out.line("berth %s", version.String()) })
	})
}
