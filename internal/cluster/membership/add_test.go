package membership

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node/nodetest"
)

func TestAdmissionKeepsNamesAndAddressesUnique(t *testing.T) {
	g := New(nodetest.New(t).Node, nil, nil, nil, hclog.NewNullLogger())
	var full member.List
	for i := range member.Max {
		full = append(full, member.Member{ID: raft.ServerID(fmt.Sprintf("s%d/x", i)), Address: fmt.Sprintf("h%d:1", i)})
	}
	for name, c := range map[string]struct {
		id      raft.ServerID
		address string
		want    error
	}{
		"a repeat":                 {"s2/x", "h2:1", nil},
		"a member that moved":      {"s2/x", "new:1", nil},
		"a wiped member":           {"s2/y", "h2:1", nil},
		"a namesake elsewhere":     {"s2/y", "new:1", api.CodeNameTaken},
		"another member's address": {"new/y", "h2:1", api.CodeExists},
		"one too many":             {"new/y", "new:1", api.CodeClusterFull},
	} {
		if err := g.checkAdmission(full, member.Member{ID: c.id, Address: c.address}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
