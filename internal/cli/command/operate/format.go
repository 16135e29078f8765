package operate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

// formats is the answer of format.
type formats struct {
	Format int          `json:"format"`
	Peers  []peerFormat `json:"peers"`
}

type peerFormat struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	MaxFormat int    `json:"maxFormat"`
}

func formatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "format",
		Short: "Show the format of the cluster's data, or raise it",
		Long: `Show the format of the cluster's data, and the newest format that each server reads.

Upgrading the servers leaves the format as it is, so that the cluster can go back to the older release.
The format rises with the first write that needs a newer one, or with 'berth format raise'.`,
		Example: "  berth format\n  berth format raise --dry-run",
		Args:    usage.Args(0, 0),
	}
	cmd.AddCommand(formatRaiseCommand())
	return session.Online(cmd, session.DefaultTimeout, func(s *session.Session, _ []string) error {
		status, err := s.Client.Status(cmd.Context())
		if err != nil {
			return err
		}
		if !status.Quorum {
			s.ErrOut.Warn(status.Server + " sees no leader, so this may be out of date")
		}
		f := formats{Format: render.ClusterFormat(status), Peers: []peerFormat{}}
		for _, peer := range status.Peers {
			f.Peers = append(f.Peers, peerFormat{peer.Name, peer.Version, render.MaxFormat(status, &peer)})
		}
		return s.Show(f, func() { printFormats(s.Out, f, render.FormatNote(status)) })
	})
}

func printFormats(p render.Printer, f formats, note string) {
	p.Line("%s", strings.TrimSpace(fmt.Sprintf("The cluster is at format %d. %s", f.Format, note)))
	t := p.Table("", "NAME", "VERSION", "MAX-FORMAT")
	for _, peer := range f.Peers {
		t.Row(peer.Name, cmp.Or(peer.Version, "-"), strconv.Itoa(peer.MaxFormat))
	}
	t.End()
}

func formatRaiseCommand() *cobra.Command {
	return session.Writing(&cobra.Command{
		Use:   "raise",
		Short: "Raise the cluster to the newest format; this cannot be undone",
		Long: `Raise the cluster to the newest format that its leader reads. It is refused unless every server is
known to read that format.

This cannot be undone. The cluster can no longer go back to the older release, which reads neither its
data nor the backups taken from then on. Save a backup first, with 'berth snapshot save'.`,
		Example: "  berth format raise --dry-run\n  berth format raise",
		Args:    usage.Args(0, 0),
	}, session.DefaultTimeout, func(s *session.Session, _ []string) error {
		result, err := s.Client.RaiseFormat(s.Cmd.Context(), s.Options...)
		if errors.Is(err, api.CodeNotFound) {
			return errors.New("the server asked, or its leader, is too old to raise the format; upgrade every server first ('berth status' shows their versions)")
		}
		return s.ShowResult(result, err)
	})
}
