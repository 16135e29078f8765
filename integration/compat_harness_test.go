package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/localcluster"
)

// releasedDir holds the source of the last release, and in bin/ the programs built from it.
var releasedDir string

// noHistoryExit is how scripts/released.sh says that the checks may be skipped.
const noHistoryExit = 3

// buildReleased leaves out the race detector, since a race in released code is not ours to fix here.
// With -trimpath the build cache serves later runs, though the directory differs.
var buildReleased = sync.OnceValues(func() (output []byte, err error) {
	if err := os.Mkdir(releasedDir, 0o700); err != nil {
		return nil, err
	}
	if output, err := exec.Command("../scripts/released.sh", releasedDir).CombinedOutput(); err != nil {
		return output, err
	}
	return exec.Command("go", "-C", releasedDir, "build", "-trimpath", "-buildvcs=false", "-race=false", "-o", "bin/",
		"./cmd/berth", "./examples/orchestrator").CombinedOutput()
})

// released returns the path of the last release's berth or orchestrator.
func released(t testing.TB, program string) string {
	t.Helper()
	output, err := buildReleased()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noHistoryExit {
		t.Skipf("%s", output)
	}
	if err != nil {
		t.Fatalf("build the last release: %v\n%s", err, output)
	}
	return filepath.Join(releasedDir, "bin", program)
}

// bothWays runs a test twice, with the two builds in either role.
func bothWays(t *testing.T, role string, test func(t *testing.T, inRole, other string)) {
	t.Parallel()
	old := released(t, "berth")
	for name, builds := range map[string][2]string{"released " + role: {old, binary}, "new " + role: {binary, old}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, builds[0], builds[1])
		})
	}
}

// startMixed starts one server of each of some builds. Commands and agents use c.Binary, which is this build.
func startMixed(t testing.TB, builds []string, flags ...string) *cluster {
	t.Helper()
	c := layOut(t, len(builds), flags...)
	for i, build := range builds {
		c.Servers[i].Binary = build
	}
	c.startAll()
	return c
}

// replaceBuild is one step of the manual's rolling upgrade: it restarts a server with a build and
// any further flags, and waits until all the servers are healthy.
func (c *cluster) replaceBuild(s *localcluster.Process, build string, flags ...string) {
	c.t.Helper()
	s.Signal(syscall.SIGTERM)
	if code := must(s.Wait(c.ctx))(c.t); code != 0 {
		c.t.Fatalf("%s exited with %d", s.Name, code)
	}
	s.Binary, s.Args = build, append(s.Args, flags...)
	c.startAll()
	c.awaitVoters(c.Servers...)
}

// makeLeader transfers leadership to a server.
func (c *cluster) makeLeader(s *localcluster.Process) {
	c.t.Helper()
	c.await(func() error {
		if leader, _ := c.leader(); leader == s {
			return nil
		}
		_, err := c.api.TransferLeadership(c.ctx, s.Name)
		return errors.Join(fmt.Errorf("%s does not lead", s.Name), err)
	})
}
