package integration

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/integration/chaos/link"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/localcluster"
)

const (
	slowBitsPerSecond = 8_000_000
	// slowBytes take longer over that link than a call that carries nothing is given.
	slowBytes = 8_000_000
)

func startLinkedCluster(t *testing.T, build string, flags ...string) (*cluster, link.Mesh) {
	t.Helper()
	local := &localcluster.Cluster{Binary: build, Dir: t.TempDir()}
	mesh := must(link.LayOut(t.Context(), local, append(flags, "--log-level", "debug")...))(t)
	t.Cleanup(mesh.Close)
	c := adopt(t, local)
	c.startAll()
	return c, mesh
}

// awaitCaughtUp waits until a follower has what the leader has, without adding an entry to the log.
func awaitCaughtUp(c *cluster, follower, leader *localcluster.Process) {
	c.t.Helper()
	revision := must(leader.Status(c.ctx))(c.t).Revision
	c.await(func() error {
		status, err := follower.Status(c.ctx)
		if err == nil && status.Revision < revision {
			err = fmt.Errorf("%s is at revision %d of %d", follower.Name, status.Revision, revision)
		}
		return err
	})
}

// writeSmall makes a revision, and returns its number.
func writeSmall(c *cluster, through *client.Client) uint64 {
	c.t.Helper()
	return must(through.PutWorkload(c.ctx, api.Workload{Name: "small", Replicas: new(0), Labels: map[string]string{"value": rand.Text()}}))(c.t).Revision
}

// compactPast writes until the leader has dropped the start of its log.
func compactPast(c *cluster, leader *localcluster.Process, through *client.Client) {
	c.t.Helper()
	c.await(func() error {
		writeSmall(c, through)
		if !regexp.MustCompile(`compacting logs: from=\d+ to=\d\d`).MatchString(leader.Log()) {
			return errors.New("the leader has not compacted its log")
		}
		return nil
	})
}

// buildWithoutRaceDetector is for a test that holds servers to Raft's timeouts while they handle megabytes. With the
// detector, that work stops a whole server for several times as long, which on a busy machine outlasts the leader's lease.
func buildWithoutRaceDetector(t *testing.T) string {
	t.Helper()
	if localcluster.RaceFlag() == "-race=false" {
		return binary
	}
	build := filepath.Join(t.TempDir(), "berth")
	check(t, localcluster.Build(t.Context(), build, "-race=false"))
	return build
}

// ballastFile is for the command line to apply. In the test's own process, which carries the links, the race detector's
// work on those megabytes would stop all traffic between the servers.
func ballastFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ballast.json")
	check(t, os.WriteFile(path, must(json.Marshal(link.Ballast(slowBytes)))(t), 0o600))
	return path
}

// watchStalls returns a function that ends the watch, and gives the longest time that this process stood still.
func watchStalls(t *testing.T) (longest func() time.Duration) {
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan time.Duration, 1)
	go func() {
		var stall time.Duration
		for last := time.Now(); ctx.Err() == nil; last = time.Now() {
			time.Sleep(10 * time.Millisecond)
			stall = max(stall, time.Since(last))
		}
		result <- stall
	}()
	return func() time.Duration { stop(); return <-result }
}

// The fault harness's narrow-link runs the same code under the race detector, with the machine to itself.
func TestFollowerOnASlowLinkCatchesUpWithNoElection(t *testing.T) {
	build, ballast := buildWithoutRaceDetector(t), ballastFile(t)
	for _, how := range []struct {
		name               string
		bySnapshot, needed bool
	}{
		{"by log", false, false},
		{"by log, needed for the quorum", false, true},
		{"by snapshot, while the log is compacted", true, false},
		{"by snapshot, needed for the quorum", true, true},
	} {
		t.Run(how.name, func(t *testing.T) {
			t.Parallel()
			c, mesh := startLinkedCluster(t, build, "--snapshot-every", "32", "--snapshot-bytes", "4096")
			leader, followers := c.leader()
			slow, other, through := followers[0], followers[1], leader.Client()
			defer through.Close()
			term, longestStall := must(leader.Status(c.ctx))(t).Term, watchStalls(t)
			mesh.Throttle(slow.Name, slowBitsPerSecond)
			if how.bySnapshot {
				slow.Kill()
			} else if how.needed {
				other.Kill()
			}
			c.berth("apply", "-f", ballast, "--server", leader.Address)
			big := writeSmall(c, through)
			if how.bySnapshot {
				compactPast(c, leader, through)
				c.startAll()
				if how.needed {
					other.Kill()
				}
			}
			// The writes go on, and the leader takes snapshots, for as long as the follower is behind.
			c.await(func() error {
				written := writeSmall(c, through)
				status, err := slow.Status(c.ctx)
				if err == nil && (status.Revision < big || status.Revision+5 < written) {
					err = fmt.Errorf("%s is at revision %d of %d", slow.Name, status.Revision, written)
				}
				return err
			})
			c.audit()
			if status, stall := must(leader.Status(c.ctx))(t), longestStall(); status.Term != term || status.Leader != leader.Name {
				if stall > node.HeartbeatTimeout/2 {
					t.Skipf("every link stood still for %s, so the election was right", stall)
				}
				t.Errorf("%s led term %d, and now %q leads term %d; the links' longest stall was %s", leader.Name, term, status.Leader, status.Term, stall)
			}
			if installs := strings.Count(slow.Log(), "Installed remote snapshot"); installs > 1 || how.bySnapshot != (installs == 1) {
				t.Errorf("%s installed %d snapshots", slow.Name, installs)
			}
		})
	}
}

func TestFollowerThatMakesNoProgressIsUnhealthyOnEveryServer(t *testing.T) {
	t.Parallel()
	c, mesh := startLinkedCluster(t, binary)
	leader, followers := c.leader()
	stuck, through := followers[0], leader.Client()
	defer through.Close()
	mesh.Impair(stuck.Name, link.Impairment{BlockedOver: 8 << 10}, link.Impairment{}) // heartbeats and probes pass
	const missed = 3
	for range missed {
		must(through.Apply(c.ctx, link.Ballast(100_000)))(t)
	}
	awaitPeer := func(want func(api.Peer, *api.Status) bool) {
		for _, s := range c.Servers {
			c.await(func() error {
				status := must(s.Status(c.ctx))(t)
				if !slices.ContainsFunc(status.Peers, func(p api.Peer) bool { return p.Name == stuck.Name && want(p, status) }) {
					return fmt.Errorf("%s says %+v", s.Name, status)
				}
				return nil
			})
		}
	}
	awaitPeer(func(p api.Peer, status *api.Status) bool {
		return !p.Healthy && p.Lag == missed && strings.Contains(p.Error, "no progress") && status.Quorum && status.CanLose == 0
	})
	mesh.Impair(stuck.Name, link.Impairment{}, link.Impairment{})
	awaitPeer(func(p api.Peer, status *api.Status) bool { return p.Healthy && p.Lag == 0 && status.CanLose == 1 })
}

func TestIdleFollowerRestsAfterItInstallsASnapshot(t *testing.T) {
	t.Parallel()
	c, _ := startLinkedCluster(t, binary, "--snapshot-every", "1", "--snapshot-bytes", "1")
	leader, followers := c.leader()
	idle, through := followers[0], leader.Client()
	defer through.Close()
	idle.Kill()
	compactPast(c, leader, through)
	// No event marks that nothing more will happen. This outlasts two of Raft's own checks for a snapshot.
	const rest = 4500 * time.Millisecond
	time.Sleep(rest / 2) // until the leader's snapshot holds its last entry
	c.startAll()
	awaitCaughtUp(c, idle, leader)
	time.Sleep(rest)
	_, after, installed := strings.Cut(idle.Log(), "Installed remote snapshot")
	if taken := strings.Count(after, "starting snapshot"); !installed || taken > 0 {
		t.Errorf("installed a snapshot: %v; took %d more while idle", installed, taken)
	}
}
