package removed

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/peer"
)

func TestACertificateIsBarredOnlyIfNoServerThatStaysNeedsIt(t *testing.T) {
	with := func(id raft.ServerID, certificate string) (p peer.Probe) {
		p.Member, p.Certificate = id, certificate
		return p
	}
	down := peer.Probe{Err: errors.New("down")}
	for name, c := range map[string]struct {
		staying []peer.Probe
		want    bool
	}{
		"each has its own":     {[]peer.Probe{with("s1/a", "s1"), down}, true},
		"all share one":        {[]peer.Probe{with("s1/a", "server"), with("s2/a", "server"), down}, false},
		"one has a copy of it": {[]peer.Probe{with("s1/a", "s1"), with("s2/a", "s3")}, false},
		"there is no TLS":      {[]peer.Probe{with("s1/a", ""), down}, false},
	} {
		if got := hasOwnCertificate("s3", c.staying); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
