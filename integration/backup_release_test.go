package integration

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func TestAReleaseUnderWayOutlastsItsServers(t *testing.T) {
	t.Parallel()
	for name, carryOver := range map[string]func(*cluster) *cluster{
		"in a backup": func(c *cluster) *cluster {
			file := filepath.Join(c.t.TempDir(), "berth.backup")
			c.berth("snapshot", "save", file)
			c.Close()
			fresh := startCluster(c.t, 1)
			fresh.berth("snapshot", "restore", file)
			return fresh
		},
		"in the log": func(c *cluster) *cluster {
			c.Close()
			c.startAll()
			return c
		},
		"in a snapshot": func(c *cluster) *cluster {
			for _, s := range c.Servers {
				s.Args = append(s.Args, "--snapshot-bytes", "4096")
			}
			c.Close()
			c.startAll()
			_, followers := c.leader()
			c.installSnapshot(followers[0])
			c.makeLeader(followers[0])
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before := halfReleased{startCluster(t, 3)}
			before.begin()
			saved := before.describe()
			after := halfReleased{carryOver(before.cluster)}
			if got := after.describe(); got != saved {
				t.Fatalf("the state is\n%s\nand was\n%s", got, saved)
			}
			after.finish()
			after.audit()
		})
	}
}

// halfReleased is a cluster in the middle of two rollouts, a job and a drain. No timer ends during a test.
type halfReleased struct{ *cluster }

var halfReleasedHosts = []string{"h-a", "h-b", "h-c"}

func (c halfReleased) begin() {
	c.t.Helper()
	for i, name := range halfReleasedHosts {
		host := api.Host{Name: name, Agentless: true, Address: fmt.Sprint("192.0.2.", i+1), ReservedPorts: []api.Port{"22"}}
		must(c.api.DeclareHost(c.ctx, host))(c.t)
	}
	for _, w := range []api.Workload{
		{Name: "web", Replicas: new(3), Ports: []api.Port{"80"}, Update: &api.Update{Timeout: "1h"}, MaxUnavailable: new(1), StopTimeout: "1h"},
		{Name: "shop", Replicas: new(2), AutoPorts: []string{"http"}, Update: &api.Update{Order: api.OrderStartFirst, Timeout: "1h"}},
		{Name: "build", Replicas: new(3), Job: &api.Job{Retries: 1}},
	} {
		w.Data = []byte("1")
		must(c.api.PutWorkload(c.ctx, w))(c.t)
	}
	c.answer()
	must(c.api.PatchWorkload(c.ctx, "web", []byte(`{"ports":["81"],"data":2}`)))(c.t)
	must(c.api.PatchWorkload(c.ctx, "shop", []byte(`{"data":2}`)))(c.t)
	c.reportOnJob(0, api.HealthDone)
	c.reportOnJob(1, api.HealthFailed)
	must(c.api.DrainHosts(c.ctx, api.HostSet{Hosts: []string{c.jobReplica(2).Host}, Deadline: "1h"}))(c.t)
	wantText(c.t, c.describe(), `"state":"stopping"`, `"state":"waiting"`, `"state":"leaving"`, `"state":"rolling"`, `"done":1`, `"failures":1`, `"drainDeadline"`)
}

// describe returns all that the API says of the hosts and workloads, one to a line.
func (c halfReleased) describe() (text string) {
	c.t.Helper()
	add := func(values ...any) { text += string(must(json.Marshal(values))(c.t)) + "\n" }
	for _, name := range halfReleasedHosts {
		list := must(c.api.Placements(c.ctx, client.OnHost(name)))(c.t)
		add(must(c.api.Host(c.ctx, name))(c.t), list.Items, list.Stopping, list.Waiting)
	}
	for _, name := range []string{"web", "shop", "build"} {
		add(must(c.api.Workload(c.ctx, name))(c.t), must(c.api.Versions(c.ctx, name))(c.t).Items)
	}
	return text
}

// answer reports every service's replica ready, and whatever has ended stopped, until there is nothing more to report.
func (c halfReleased) answer() {
	c.t.Helper()
	c.await(func() error {
		var reports []api.HealthReport
		for _, name := range halfReleasedHosts {
			list := must(c.api.Placements(c.ctx, client.OnHost(name)))(c.t)
			for _, p := range list.Stopping {
				reports = append(reports, api.HealthReport{ID: p.ID, Health: api.HealthStopped})
			}
			for _, p := range list.Items {
				if !p.Job && !p.Serving {
					reports = append(reports, api.HealthReport{ID: p.ID, SpecRevision: p.SpecRevision, Health: api.HealthReady})
				}
			}
		}
		if len(reports) == 0 {
			return nil
		}
		must(c.api.Report(c.ctx, reports))(c.t)
		return fmt.Errorf("there was still %+v to report", reports)
	})
}

func (c halfReleased) jobReplica(replica int) api.Placement {
	c.t.Helper()
	placements := c.placements(client.OfWorkload("build"))
	i := slices.IndexFunc(placements, func(p api.Placement) bool { return p.Replica == replica })
	if i < 0 {
		c.t.Fatalf("build/%d is not among %+v", replica, placements)
	}
	return placements[i]
}

func (c halfReleased) reportOnJob(replica int, health api.Health) {
	c.t.Helper()
	must(c.api.Report(c.ctx, []api.HealthReport{{ID: c.jobReplica(replica).ID, Health: health, Message: "it exited"}}))(c.t)
}

func (c halfReleased) finish() {
	c.t.Helper()
	must(c.api.UncordonHosts(c.ctx, api.HostSet{Hosts: halfReleasedHosts}))(c.t)
	c.reportOnJob(1, api.HealthFailed) // its one retry has been used
	c.reportOnJob(2, api.HealthDone)
	if status := must(c.api.Workload(c.ctx, "build"))(c.t).Status; status.Done != 2 || status.Failed != 1 || status.Placed != 0 || status.Ended.IsZero() {
		c.t.Errorf("the job's status is %+v", status)
	}
	c.answer()
	c.wantServing("web", "2")
	c.wantServing("shop", "2")
	must(c.api.UndoRollout(c.ctx, "web", api.Undo{}))(c.t)
	c.answer()
	c.wantServing("web", "1")
}

// wantServing wants a rollout to be complete, and every replica to serve with some data.
func (c halfReleased) wantServing(name, data string) {
	c.t.Helper()
	w := must(c.api.Workload(c.ctx, name))(c.t)
	if w.Status.Rollout.State != api.RolloutComplete || w.Status.Serving != *w.Replicas || len(w.Status.Stopping) > 0 {
		c.t.Errorf("%s has %+v and %+v", name, w.Status, w.Status.Rollout)
	}
	for _, p := range w.Status.Placements {
		if got := must(c.api.Placement(c.ctx, p.ID))(c.t).Data; string(got) != data {
			c.t.Errorf("%s/%d has the data %s, not %s", name, p.Replica, got, data)
		}
	}
}
