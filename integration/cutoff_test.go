package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/integration/chaos/link"
)

// tickScript keeps adding its placement's id to one file, so two that run at once leave their ids interleaved. It
// ignores SIGTERM, and so runs for as long as it is let.
const tickScript = `trap '' TERM; while echo $PLACEMENT_ID >>ticks; do sleep 0.02; done`

// cutOffScene is a ticking process on the host "first", whose agent reaches the cluster through a link.
type cutOffScene struct {
	scriptDir
	agent hookedAgent
	link  *link.Link
}

func startCutOffScene(t *testing.T, w api.Workload) cutOffScene {
	hook := example(t, "hook")
	c := startCluster(t, 1, quickLiveness...)
	l, address, err := link.Open(c.ctx, c.Servers[0])
	check(t, err)
	t.Cleanup(l.Close)
	s := cutOffScene{scriptDir: scriptDir{c, t.TempDir()}, link: l}
	// --server adds to the list that the cluster gives, so the link takes the server's place there for a moment.
	server := c.Servers[0]
	direct := server.Address
	server.Address = address
	s.agent = c.startHookedAgent(hook, "first")
	server.Address = direct
	w.Name, w.Data = "db", scriptData{Command: s.command(tickScript)}.json()
	must(c.api.PutWorkload(c.ctx, w))(t)
	c.awaitReported("db", "first", api.HealthReady)
	c.startHookedAgent(hook, "second")
	return s
}

// cut drops all that the agent sends, and tells neither end.
func (s cutOffScene) cut() { s.link.Impair(link.Requests, link.Impairment{Blocked: true}) }

// turns waits until the successor has ticked for a while, and returns the ids in the order in which they ticked.
func (s cutOffScene) turns() []string {
	s.t.Helper()
	successor := fmt.Sprint(s.awaitReported("db", "second", api.HealthReady).ID)
	s.await(func() error {
		if n := strings.Count(strings.Join(s.lines("ticks"), "\n")+"\n", successor+"\n"); n < 25 {
			return fmt.Errorf("the successor has ticked %d times", n)
		}
		return nil
	})
	return slices.Compact(s.lines("ticks"))
}

func TestCutOffWorkNeverRunsTwice(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"cut off": false, "and restarted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The host is lost, and the replica moved, before the deadline.
			s := startCutOffScene(t, api.Workload{StopIfCutOff: "5s", StopTimeout: "2s"})
			s.cut()
			if restart {
				s.agent.Kill()
				check(t, s.agent.Start())
			}
			if turns := s.turns(); len(turns) != 2 {
				t.Errorf("the processes took %d turns: %.20q", len(turns), turns[:min(len(turns), 20)])
			}
			wantText(t, s.agent.Log(), "cut off from the cluster")
			s.link.Mend(true)
			s.awaitHost("first", api.HostReady)
			if turns := s.turns(); len(turns) != 2 {
				t.Errorf("once the host was back, the processes had taken %d turns", len(turns))
			}
			s.audit()
		})
	}
}

// This is also what shows that the test above can fail.
func TestWithoutStopIfCutOffWorkRunsTwice(t *testing.T) {
	t.Parallel()
	s := startCutOffScene(t, api.Workload{StopTimeout: "1s"})
	s.cut()
	if turns := s.turns(); len(turns) <= 2 {
		t.Errorf("the processes took the turns %q", turns)
	}
	s.agent.Kill()
	check(t, os.Remove(filepath.Join(s.path, "ticks")))
	check(t, os.Mkdir(filepath.Join(s.path, "ticks"), 0o700)) // which ends the scripts sooner than SIGKILL would
}

func TestCutOffWorkThatIsStillListedStartsAgain(t *testing.T) {
	t.Parallel()
	s := startCutOffScene(t, api.Workload{StopIfCutOff: "3s", StopTimeout: "1s", MoveAfter: "never"})
	before := s.placements()[0]
	cutAt := must(s.api.Status(s.ctx))(t).Revision
	s.cut()
	s.awaitLog(s.agent.Process, "hook: stopping db/0")
	s.link.Mend(true)
	s.await(func() error {
		if !slices.ContainsFunc(s.events(client.After(cutAt)), func(e api.Event) bool {
			return e.Placement != nil && e.Placement.Health == api.HealthUnready
		}) {
			return errors.New("it stayed recorded as ready while it was down")
		}
		return nil
	})
	if now := s.awaitReported("db", "first", api.HealthReady); now.ID != before.ID {
		t.Errorf("placement %d became %d", before.ID, now.ID)
	}
	if starts := strings.Count(s.agent.Log(), "hook: started db/0"); starts < 2 {
		t.Errorf("it was started %d times", starts)
	}
}
