package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// wantCountersAbove places something, and wants its revision and id above an earlier result's.
func (c *cluster) wantCountersAbove(earlier *api.PlaceResult) *api.PlaceResult {
	c.t.Helper()
	next := must(c.api.Place(c.ctx, api.Workload{}))(c.t)
	if id := next.Placements[0].ID; next.Revision <= earlier.Revision || id <= earlier.Placements[0].ID || max(id, next.Revision) >= 1<<53 {
		c.t.Errorf("revision %d and id %d follow %d and %d", next.Revision, id, earlier.Revision, earlier.Placements[0].ID)
	}
	return next
}

func (c *cluster) wantPlacements(want []api.Placement) {
	c.t.Helper()
	if got := c.placements(); fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("the placements are\n%v, not\n%v", got, want)
	}
}

// The case of kubernetes/kubernetes#107457.
func TestRestoreEndsWatchesAndRepeatsNoRevisionOrID(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	_, followers := c.leader()
	c.declare("h1", "h2")
	for i := range 20 { // enough for the restore to take several log entries
		must(c.api.Place(c.ctx, api.Workload{Data: fmt.Appendf(nil, `"%060000d"`, i)}))(t)
	}
	saved, file := c.placements(), filepath.Join(t.TempDir(), "berth.backup")
	wantText(t, c.berth("snapshot", "save", file, "--server", followers[0].Address), "2 hosts, 20 workloads, 20 placements")
	wantText(t, c.berth("snapshot", "inspect", file), "Revision:  22")

	undone := must(c.api.Place(c.ctx, api.Workload{Name: "undone"}))(t)
	wantText(t, c.berth("snapshot", "restore", file, "--dry-run"), "would restore", "at revision 22")
	must(c.api.Workload(c.ctx, "undone"))(t)
	watching, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		for revision, err := range c.api.Watch(c.ctx, client.After(undone.Revision-1)) {
			if err != nil || revision.Revision != undone.Revision {
				ended <- errors.Join(err, fmt.Errorf("at revision %d", revision.Revision))
				close(watching)
				return
			}
			watching <- struct{}{}
		}
	}()
	<-watching
	followers[1].Kill()
	content := string(must(os.ReadFile(file))(t))
	status, first, err := send(c.ctx, followers[0], "PUT", "/v1/snapshot", content, "Idempotency-Key", "once")
	if status != http.StatusOK {
		t.Fatalf("restore through a follower: %d %s %v", status, first, err)
	}
	c.wantPlacements(saved)
	later := c.wantCountersAbove(undone)
	if err := <-ended; !errors.Is(err, api.CodeGone) {
		t.Errorf("the watch went on past the restore: %v", err)
	}

	if _, again, _ := send(c.ctx, followers[0], "PUT", "/v1/snapshot", content, "Idempotency-Key", "once"); again != first {
		t.Errorf("a repeat was answered %s, not %s", again, first)
	}
	followers[0].Kill()
	c.startAll()
	must(c.api.Workload(c.ctx, later.Name))(t)
	c.audit()
}

func TestAgentsCarryOnWithABackupRestoredIntoANewCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--host-suspect-after", "2s")
	agent := c.startAgent("h1", "--label", "disk=hdd")
	c.berth("place", "web")
	id, saved, file := must(c.api.Status(c.ctx))(t).Cluster, c.placements(), filepath.Join(t.TempDir(), "berth.backup")
	c.berth("snapshot", "save", file)
	agent.Kill()
	c.startAgent("h1", "--label", "disk=ssd")
	c.startAgent("h2")

	last := must(c.api.Place(c.ctx, api.Workload{}))(t)
	for range 2 { // the second new cluster knows nothing of what the first issued
		c.wipeDisk(c.Servers[0])
		c.startAll()
		wantText(t, c.berth("snapshot", "restore", file), "Restored the cluster "+id)
		c.await(func() error {
			hosts := must(c.api.Hosts(c.ctx))(t).Items
			if len(hosts) != 2 || hosts[0].Labels["disk"] != "ssd" || hosts[0].Status.State != api.HostReady {
				return fmt.Errorf("the agents' reports are not in force: %+v", hosts)
			}
			return nil
		})
		c.wantPlacements(saved)
		last = c.wantCountersAbove(last)
		if now := must(c.api.Status(c.ctx))(t).Cluster; now != id {
			t.Errorf("the cluster's id is %s, and agents know it as %s", now, id)
		}
	}
}

func TestBadBackupIsRefusedAndAFailedSaveKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1")
	dir := t.TempDir()
	good, bad := filepath.Join(dir, "good"), filepath.Join(dir, "bad")
	c.berth("snapshot", "save", good)
	c.declare("h2")
	before, whole := c.audit(), must(os.ReadFile(good))(t)
	for complaint, content := range map[string]string{
		"cut short":          string(whole[:len(whole)-1]),
		"damaged":            strings.Replace(string(whole), "h1", "h9", 1),
		"not a Berth backup": "kind: Host\n",
	} {
		check(t, os.WriteFile(bad, []byte(content), 0o600))
		c.wantRefused(complaint, "snapshot", "inspect", bad)
		c.wantRefused(complaint, "snapshot", "restore", bad)
	}
	if after := c.audit(); after.Digest != before.Digest {
		t.Error("a refused restore changed the state")
	}

	c.Servers[0].Kill()
	c.wantRefused("no server answered", "snapshot", "save", good, "--timeout", "100ms")
	if !slices.Equal(must(os.ReadFile(good))(t), whole) || len(must(os.ReadDir(dir))(t)) != 2 {
		t.Error("a failed save touched the old backup, or left a file behind")
	}
}

// The case of hashicorp/raft#122.
func TestEmptyServersWaitBesideASurvivorUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.declare("h1")
	c.berth("place", "kept")
	c.audit()
	id, kept := must(c.api.Status(c.ctx))(t).Cluster, c.placements()
	survivor, lost := c.Servers[0], c.Servers[1:]
	c.wantRefused("locked by another server", "recover", "--data-dir", c.dataDir(survivor))
	survivor.Kill()
	missed := must(c.api.Place(c.ctx, api.Workload{Name: "missed"}))(t)
	c.wantRefused("needs no recovery", "recover", "--data-dir", c.dataDir(survivor))

	for _, s := range lost {
		c.wipeDisk(s)
	}
	for _, s := range c.Servers {
		check(t, s.Start())
	}
	for _, s := range lost {
		c.awaitLog(s, "berth recover")
	}
	survivor.Kill()
	wantText(t, c.berth("recover", "--data-dir", c.dataDir(survivor), "--dry-run"), "up to revision 2", "nothing was changed")
	wantText(t, c.berth("recover", "--data-dir", c.dataDir(survivor)), "may have been lost: any later write, which only s2, s3 had")
	c.startAll()
	c.awaitVoters(c.Servers...)
	c.wantPlacements(kept)
	c.wantCountersAbove(missed)
	if now := must(lost[0].Status(c.ctx))(t).Cluster; now != id {
		t.Errorf("the cluster's id is %s, and agents know it as %s", now, id)
	}
	c.audit()
}

func TestOldPeersStopWhenTheyMeetARecoveredServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.declare("h1")
	c.audit()
	c.Close()
	survivor, old := c.Servers[0], c.Servers[1:]
	c.berth("recover", "--data-dir", c.dataDir(survivor))
	check(t, survivor.Start())
	c.awaitVoters(survivor)
	c.wantRefused("already been recovered", "recover", "--data-dir", c.dataDir(old[0]))

	// The two are a majority of the old cluster. They stay out even while the survivor is away.
	for range 2 {
		check(t, errors.Join(old[0].Start(), old[1].Start()))
		for _, s := range old {
			c.wantStopped(s, "s1 carries the cluster on without it")
		}
		survivor.Kill()
	}
}

func TestARestartedServerWithNoLeaderWillNotSaveAnEmptyBackup(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.declare("h1")
	c.audit()
	leader, followers := c.leader()
	leader.Kill()
	followers[0].Kill()
	survivor, file := followers[1], filepath.Join(t.TempDir(), "backup")
	save := []string{"snapshot", "save", file, "--stale", "--server", survivor.Address, "--timeout", "5s"}
	c.berth(save...)
	survivor.Kill()
	check(t, survivor.Start())
	c.await(func() error {
		_, err := survivor.Status(c.ctx)
		return err
	})
	wantText(t, c.run(save...).stderr, "berth recover")
	wantText(t, c.berth("snapshot", "inspect", file), "1 host")
}
