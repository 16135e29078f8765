package operate

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/cli/connection"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/recovery"
	"github.com/berth/berth/server"
)

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Bring a cluster back from one stopped server, when a majority is lost for good",
		Long: `Bring a cluster back from one stopped server, when a majority is lost for good.

The server becomes a cluster of one, with all that its data directory holds. Writes that had not
reached it are lost. With several survivors, use --dry-run on each and recover only the one with
the highest term, and then the highest index. The others must be emptied before they can join it.

In a cluster with TLS, give --as-server, so that it can ask the others whether they are running.`,
		Example: "  berth recover --data-dir /var/lib/berth --dry-run\n  berth recover --data-dir /var/lib/berth",
		Args:    usage.Args(0, 0),
	}
	var dataDir string
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&dataDir, "data-dir", server.DefaultDataDir, "the survivor's data `directory`")
	})
	dryRun := cmd.Flags().Bool("dry-run", false, "say what the server holds, and change nothing")
	var asServer string
	connection.AddAsServerFlag(cmd, &asServer)
	return session.Offline(cmd, render.DataFormats, func(s *session.Session, _ []string) error {
		var identity *pki.Identity
		if asServer != "" {
			files, err := connection.ServerCertificate(asServer)
			if err != nil {
				return err
			}
			if identity, err = pki.Load(*files); err != nil {
				return err
			}
		}
		report, err := recovery.Run(cmd.Context(), dataDir, identity, *dryRun)
		if err != nil {
			return err
		}
		return s.Show(report, func() { printRecovery(s.Out, report, *dryRun) })
	})
}

func printRecovery(p render.Printer, r *recovery.Report, dryRun bool) {
	when, others := "", strings.Join(r.Dropped, ", ")
	if !r.LastChange.IsZero() {
		when = ", made at " + render.Timestamp(r.LastChange)
	}
	p.Line("%s holds the cluster %s up to revision %d%s.", r.Server, r.Cluster, r.LastRevision, when)
	p.Line("Its log ends in term %d, at index %d.", r.LastTerm, r.LastIndex)
	if others != "" {
		p.Line("What may have been lost: any later write, which only %s had.", others)
	}
	p.Line("Its last writes may include some that were never acknowledged.")
	if dryRun {
		p.Line("This was a dry run, and nothing was changed.")
		return
	}
	p.Line("%s is now a cluster of one, and goes on from revision %d. Start it with its usual flags.", r.Server, r.Revision)
	if others != "" {
		p.Line("Do not start %s with their old data. Empty their data directories, and start them with --join and %s's address.", others, r.Server)
	}
}
