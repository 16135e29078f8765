package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/api"
)

var (
	hasLeader   = newGauge("berth_has_leader", "1 if this server can reach a leader."+own)
	isLeader    = newGauge("berth_is_leader", "1 if this server leads."+own)
	term        = newGauge("berth_term", "The Raft term."+own)
	revision    = newGauge("berth_revision", "The newest revision applied."+own)
	voters      = newGauge("berth_cluster_voters", "Servers that vote."+alike)
	canLose     = newGauge("berth_cluster_can_lose", "How many more servers can fail before the quorum does."+alike)
	format      = newGauge("berth_cluster_format", "The format that the cluster stores its data in."+alike)
	peerHealthy = newGauge("berth_cluster_peer_healthy", "1 if the peer answers as a member of this cluster, and makes progress."+alike, "peer")
	peerLag     = newGauge("berth_cluster_peer_lag_revisions", "How far the peer is behind the foremost, as of its last answer."+alike, "peer")
)

// peers reports what 'berth status' would. A peer goes by its name, since its Raft id changes when it rejoins.
type peers struct {
	status func(context.Context) api.Status
}

func (peers) Describe(to chan<- *prometheus.Desc) {
	describe(to, hasLeader, isLeader, term, revision, voters, canLose, format, peerHealthy, peerLag)
}

func (p peers) Collect(to chan<- prometheus.Metric) {
	status, voting := p.status(context.Background()), 0.0
	for _, peer := range status.Peers {
		voting += oneIf(peer.Voter)
		to <- peerHealthy.at(oneIf(peer.Healthy), peer.Name)
		to <- peerLag.at(float64(peer.Lag), peer.Name)
	}
	to <- hasLeader.at(oneIf(status.Quorum))
	to <- isLeader.at(oneIf(status.Role == api.PeerLeader))
	to <- term.at(float64(status.Term))
	to <- revision.at(float64(status.Revision))
	to <- format.at(float64(status.Format))
	to <- voters.at(voting)
	to <- canLose.at(float64(status.CanLose))
}
