package integration

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

func (c *cluster) awaitFormat(format int, servers ...*localcluster.Process) {
	c.t.Helper()
	for _, s := range servers {
		c.await(func() error {
			status, err := s.Status(c.ctx)
			if err == nil && status.Format != format {
				err = fmt.Errorf("%s is at format %d, not %d", s.Name, status.Format, format)
			}
			return err
		})
	}
}

func TestANewClusterStartsAtFormat2AndAdmitsNoOldServer(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := startCluster(t, 3)
	c.awaitFormat(2, c.Servers...)
	if result := must(c.api.DeclareHost(c.ctx, api.Host{Name: "h1"}))(t); result.Revision != 1 {
		t.Errorf("the first write made revision %d", result.Revision)
	}
	c.Close()
	c.startAll()
	must(c.api.Host(c.ctx, "h1"))(t)
	c.awaitFormat(2, c.Servers...)
	if result := must(c.api.RaiseFormat(c.ctx))(t); len(result.Events) > 0 || len(result.Warnings) != 1 {
		t.Errorf("raising the format again gave %+v", result)
	}

	joiner := c.AddServer("s4", must(localcluster.FreeAddress())(t), "--join", c.Servers[0].Address)
	joiner.Binary = old
	check(t, joiner.Start())
	c.awaitLog(joiner, "reads only format 1")
	if _, err := c.api.AddPeer(c.ctx, "s4", joiner.Address); !errors.Is(err, api.CodePeerUnfit) {
		t.Errorf("adding an old server gave %v", err)
	}
}

func TestTheFormatRisesOnlyOnceEveryMemberIsKnownToReadIt(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	backup := filepath.Join(t.TempDir(), "format-2.backup")
	newer := startCluster(t, 1)
	newer.declare("restored")
	newer.berth("snapshot", "save", backup)

	c := startMixed(t, []string{old, old, old})
	s1, s2, s3 := c.Servers[0], c.Servers[1], c.Servers[2]
	c.replaceBuild(s1, binary)
	c.replaceBuild(s2, binary)
	c.makeLeader(s1)
	c.awaitFormat(1, s1, s2) // though it is still empty
	c.declare("h1")
	for _, path := range []string{"/v1/format/raise", "/v1/format/raise?dryRun=true"} {
		status, answer, err := send(c.ctx, s2, http.MethodPost, path, "")
		if check(t, err); status != http.StatusConflict {
			t.Errorf("%s answered %d", path, status)
		}
		wantText(t, answer, `"old-servers"`, ": s3;")
	}
	c.wantRefused("not known to read: s3", "snapshot", "restore", backup, "--server", s1.Address)

	// A server that is down counts with what it last reported, even after the others have restarted.
	c.replaceBuild(s3, binary)
	c.awaitFormat(1, s1, s2, s3)
	c.Close()
	check(t, errors.Join(s1.Start(), s2.Start()))
	if result := must(c.api.RaiseFormat(c.ctx, client.DryRun()))(t); len(result.Events) != 1 {
		t.Errorf("the dry run gave %+v", result)
	}
	c.awaitFormat(1, s1, s2)
	wantText(t, c.berth("format", "raise"), "from 1 to 2")
	c.startAll()
	c.awaitFormat(2, s1, s2, s3)
	if !slices.ContainsFunc(c.events(), func(e api.Event) bool { return e.Type == api.EventFormatRaised }) {
		t.Error("no event tells of it")
	}
	c.audit()

	c.berth("snapshot", "restore", backup)
	wantText(t, c.berth("events"), "restored a backup of revision 1")
}

func TestAJointHandoverIsLegalToTheLastRelease(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := startMixed(t, []string{binary, old, old})
	c.makeLeader(c.Servers[0])
	c.declare("h1")
	c.berth("place", "app", "--label", "app=a", "--handover", "10m")
	c.berth("place", "proxy", "--near", "app=a", "--handover", "10m")
	c.declare("h2")
	c.berth("drain", "h1")
	c.berth("ready", "app/0")
	if placements := c.placements(); len(placements) != 4 {
		t.Fatalf("the placements are %+v", placements)
	}
	c.audit()

	c.makeLeader(c.Servers[1])
	c.berth("ready", "app/0")
	if placements := c.placements(client.OnHost("h2")); len(placements) != 2 || len(c.placements()) != 2 {
		t.Errorf("under the old leader, h2 has %+v", placements)
	}
	c.audit()
}
