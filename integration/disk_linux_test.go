package integration

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/api"
)

// A limit on file size makes the kernel fail the server's writes as a full disk would, and needs no root.
func TestServerWithAFullDiskStopsAndTheOthersCarryOn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--log-level", "error") // the limit applies to a server's log file too
	fill := func(pid int) {
		check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 8 << 10, Max: 8 << 10}, nil))
	}

	leader, _ := c.leader()
	fill(leader.PID())
	c.declare("h1")
	c.wantStopped(leader, "write to "+c.dataDir(leader), "file too large", "make room")
	c.startAll()
	c.awaitVoters(c.Servers...)
	c.audit()

	// The first write that this one fails is of a new term, which Raft would answer with a panic.
	leader, followers := c.leader()
	fill(followers[0].PID())
	leader.Kill()
	c.wantStopped(followers[0], "write to "+c.dataDir(followers[0]), "make room")
	c.startAll()
	must(c.api.Place(c.ctx, api.Workload{}))(t)
	c.audit()
}
