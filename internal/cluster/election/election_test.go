package election

import (
	"net/http"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node/nodetest"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/transport"
)

func newDetector(s *nodetest.Server) *Detector {
	return NewDetector(s.Node, s.Store, s.Client, transport.NewStream(s.Node, s.Client), hclog.NewNullLogger())
}

func TestOneFollowerAloneCannotDeposeALeader(t *testing.T) {
	leader := member.Member{ID: "s3/c", Address: "127.0.0.1:2", Voter: true}
	says := func(agrees bool) member.Member {
		return nodetest.Peer(t, "s0/b", func(w http.ResponseWriter, _ *http.Request) { peer.Answer(w, agrees) })
	}
	if _, majority := newDetector(nodetest.New(t, leader, says(false))).pollVoters(t.Context(), leader); majority {
		t.Error("a majority was found although the other follower hears the leader")
	}
	d := newDetector(nodetest.New(t, leader, says(true)))
	nodetest.Eventually(t, "two followers that agree are a majority, ranked by name", func() bool {
		rank, majority := d.pollVoters(t.Context(), leader)
		return majority && rank == 1
	})
}

func TestLeaderThatIsOnlySlowToAnswerIsNotGone(t *testing.T) {
	slow := nodetest.Peer(t, "s2/b", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	deposed := nodetest.Peer(t, "s3/c", func(w http.ResponseWriter, _ *http.Request) {
		peer.Answer(w, peer.Report{Identity: member.Identity{Member: "s3/c"}, Role: api.PeerFollower})
	})
	d := newDetector(nodetest.New(t, slow, deposed))
	if d.isGone(t.Context(), slow) {
		t.Error("a slow leader was taken to be gone")
	}
	nodetest.Eventually(t, "one that answers as a follower is gone", func() bool { return d.isGone(t.Context(), deposed) })
}
