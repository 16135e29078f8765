package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

func statusCommand() *cobra.Command {
	return online(&cobra.Command{
		Use:     "status",
		Short:   "Show the leader, and each server's health and lag",
		Long:    "Show the leader, and each server's health and lag, as the server asked sees them. It needs no quorum.",
		Example: "  berth status\n  berth status --server 10.0.0.2:7420 -o json",
		Args:    arguments(0, 0),
	}, defaultTimeout, func(s *session, _ []string) error {
		status, err := s.client.Status(s.cmd.Context())
		if err != nil {
			return err
		}
		return s.show(status, func() { s.out.status(status) })
	})
}

func (p printer) status(status *api.Status) {
	switch {
	case status.Role == api.PeerForming:
		p.toned(bad, "No quorum: %s is waiting for all its peers, to form a cluster. Its log says for which.", status.Server)
	case !status.Quorum:
		p.toned(bad, "No quorum: %s sees no leader, so nothing can change until a majority of the servers is back.", status.Server)
	default:
		p.line("%s leads in term %d, at revision %d. The cluster can lose %s.", status.Leader, status.Term, status.Revision, count(status.CanLose, "server"))
	}
	if status.Brake {
		p.brakeIsOn()
	}
	t := p.table("", "NAME", "ADDRESS", "ROLE", "LAG", "VERSION", "HEALTH")
	for _, peer := range status.Peers {
		role := string(peer.Role)
		if !peer.Voter {
			role += " (no vote)"
		}
		t.row(peer.Name, peer.Address, role, number(peer.Lag), cmp.Or(peer.Version, "-"), cmp.Or(peer.Error, "healthy")).paint(5, peerTone(&peer))
	}
	t.end()
}
