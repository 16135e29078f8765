package bootstrap

import (
	"errors"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/peer"
)

func TestAClusterFormsOnlyWhenEveryListedServerAgrees(t *testing.T) {
	listed := member.List{{ID: "s1", Address: "a:1"}, {ID: "s2", Address: "b:1"}}
	for want, spoil := range map[string]func(*peer.Probe){
		"":                      func(*peer.Probe) {},
		"s2 does not answer":    func(p *peer.Probe) { p.Err = errors.New("refused") },
		"is s9, not s2":         func(p *peer.Probe) { p.Member = "s9/x" },
		"the same --peers":      func(p *peer.Probe) { p.Listed = "s2" },
		"s2 was started with -": func(p *peer.Probe) { p.Joining = true },
	} {
		probes := []peer.Probe{
			{Report: peer.Report{Identity: member.Identity{Member: "s1/a"}, Listed: "s1, s2", MaxFormat: 2}},
			{Report: peer.Report{Identity: member.Identity{Member: "s2/b"}, Listed: "s1, s2"}},
		}
		spoil(&probes[1])
		id, err := agreeOnFounders(member.Identity{}, listed, probes)
		if want == "" && (err != nil || id.Cluster == "" || !id.Founders.Includes("s2/b") || id.FormedFormat != 1) {
			t.Errorf("all agree: got %+v, %v", id, err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
