package integration

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

func TestDedicatedHostTakesNoOtherWorkWhileTheLeaderIsAway(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quickLiveness...)
	h1 := c.startAgent("h1")
	c.startAgent("h2")
	c.startAgent("h3")
	c.startAgent("h4", "--label", "io.rancher.scheduler.require_any=datacenter=test")
	c.berth("place", "web", "--replicas", "3", "--max-per", "host=1")
	c.berth("place", "logs", "--per-host", "--tolerate", "*")
	c.berth("place", "lb", "--per-host", "--port", "80")

	leader, followers := c.leader()
	leader.Kill()
	h1.Kill()
	// One plain request, with no client to retry it.
	status, answer, err := send(c.ctx, followers[0], "PATCH", "/v1/workloads/web", `{"replicas": 4}`)
	if err != nil || status != http.StatusOK {
		t.Fatalf("scaling during the election: %d %s %v", status, answer, err)
	}
	c.awaitHost("h1", api.HostLost)
	wantText(t, c.berth("why", "web"), "3 of 4 replicas placed, 1 pending", "1 host admits only datacenter=test", "stays on h1, which is lost")
	wantText(t, c.berth("place", "tests", "--label", "datacenter=test", "--host", "berth/host=h4"), "h4")
	before := c.audit()

	second, _ := c.leader()
	second.Kill()
	survivor := followers[slices.IndexFunc(followers, (*localcluster.Process).Running)]
	refused := c.run("place", "more", "--server", survivor.Address)
	if refused.code != 2 {
		t.Errorf("with two of three servers dead, place exits %d: %s", refused.code, refused.stdout)
	}
	wantText(t, refused.stderr, "nothing was done", "berth status")

	c.startAll()
	if _, err := c.api.Workload(c.ctx, "more"); !errors.Is(err, api.CodeNotFound) {
		t.Errorf("the refused request took effect: %v", err)
	}
	if after := c.audit(); after.Revision < before.Revision {
		t.Errorf("the revision fell from %d to %d", before.Revision, after.Revision)
	}
	for _, e := range c.events(client.OnHost("h4")) {
		if e.Placement != nil && e.Placement.Workload != "tests" {
			t.Errorf("%s reached the dedicated host", e.Placement.Workload)
		}
	}
}

func TestLoadBalancerStaysPutAndItsOneMoveIsExplained(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quickLiveness...)
	var agents []*localcluster.Process
	for i := 1; i <= 4; i++ {
		agents = append(agents, c.startAgent("h"+strconv.Itoa(i)))
	}
	c.berth("place", "lb", "--replicas", "4", "--port", "80,443", "--prefer", "berth/host=h2")
	original := c.placements()
	onePerHost := func(placements []api.Placement) {
		t.Helper()
		hosts := map[string]bool{}
		for _, p := range placements {
			hosts[p.Host] = true
		}
		if len(placements) != 4 || len(hosts) != 4 {
			t.Fatalf("want four replicas on four hosts: %+v", placements)
		}
	}
	onePerHost(original)

	agents[2].Signal(syscall.SIGSTOP)
	c.awaitHost("h3", api.HostLost)
	if silent := c.placements(client.OnHost("h3")); len(silent) != 1 || silent[0].State != api.PlacementUnreachable {
		t.Fatalf("with nowhere to go, the replica should stay, unreachable: %+v", silent)
	}
	agents[2].Signal(syscall.SIGCONT)
	c.awaitHost("h3", api.HostReady)
	if now := c.placements(); fmt.Sprint(now) != fmt.Sprint(original) {
		t.Fatalf("the placements changed:\n%v\n%v", original, now)
	}

	c.startAgent("h5")
	leaving := c.placements(client.OnHost("h3"))[0]
	agents[2].Kill()
	c.awaitHost("h3", api.HostLost)
	moved := c.placements(client.OnHost("h5"))
	if len(moved) != 1 || moved[0].Replica != leaving.Replica {
		t.Fatalf("the replica should move to the spare host as its own is lost: %+v", moved)
	}
	onePerHost(c.placements())

	for _, s := range c.Servers {
		s.Kill()
	}
	c.startAll()
	wantText(t, c.berth("why", "lb"), fmt.Sprintf("lb/%d moved from h3 to h5", leaving.Replica), "host-lost",
		"h3 stopped sending heartbeats", moved[0].Since.Format("2006-01-02T15:04:05Z"))
	if moves := must(c.api.History(c.ctx, "lb"))(t).Items; len(moves) != 1 {
		t.Errorf("want exactly one move: %+v", moves)
	}
	c.audit()
}
