package agent_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/agent"
)

const (
	plain     = `{"id":1,"state":"active","health":"ready"}`
	exclusive = `{"id":2,"state":"active","health":"ready","serving":true,"data":1,"stopIfCutOff":"21s","stopTimeout":"5s","later":true}`
)

// wantStopAt checks a run that stops the exclusive placement for a deadline.
func (c *cluster) wantStopAt(r run, deadline time.Duration) {
	c.t.Helper()
	p := r.Stopping[0]
	if r.at != deadline || p.StopBy.Sub(c.epoch) != deadline+5*time.Second {
		c.t.Errorf("it was told at %s to stop by %s, and the deadline was %s", r.at, p.StopBy.Sub(c.epoch), deadline)
	}
	if p.State != api.PlacementStopping || p.Data != nil || p.Serving || !strings.Contains(r.line, `"later":true`) {
		c.t.Errorf("the hook was given %s", r.line)
	}
}

func TestWorkStopsAtItsDeadlineAndStartsAgainOnContact(t *testing.T) {
	// A deposed leader answers heartbeats and no lists. A host whose name was taken gets lists, and no heartbeats.
	for _, silent := range [][]string{{"placements"}, {"heartbeat"}, {"placements", "heartbeat", "reports"}} {
		c := newCluster(listOf(plain + "," + exclusive))
		c.withAgent(t, func() {
			time.Sleep(61 * time.Second)
			if n := len(c.takeRuns()); n != 1 {
				t.Errorf("renewals ran the hook %d times", n)
			}
			c.silence(silent...)
			aMinute()
			c.wantStopAt(c.wantRuns("[1] [2]")[0], (60+21)*time.Second)

			c.locked(func() { c.hook, c.silent = says(`{"id":2,"health":"unready","message":"starting"}`, nil), nil })
			aMinute()
			c.wantRuns("[1 2] []")
			got := c.takeReports()
			if len(got) == 0 || slices.ContainsFunc(got, func(r string) bool { return !strings.HasPrefix(r, "2@0 unready") }) {
				t.Errorf("reported %q", got)
			}
		})
	}
}

func TestWorkThatWasStoppedIsReportedSoOnceItHasEnded(t *testing.T) {
	c := newCluster(listOf(exclusive))
	c.withAgent(t, func() {
		c.cutOff()
		aMinute()
		c.locked(func() {
			c.answers["placements"], c.silent = `{"cluster":"c1","revision":2,"items":[],"stopping":[{"id":2}]}`, nil
		})
		aMinute()
		c.wantRuns("[2] []", "[] [2]")
		if got := slices.Compact(c.takeReports()); !slices.Equal(got, []string{"2@0 stopped"}) {
			t.Errorf("reported %q", got)
		}
	})
}

func TestAShortStopIfCutOffIsRenewedInTime(t *testing.T) {
	c := newCluster(listOf(strings.Replace(exclusive, "21s", "1s", 1)))
	c.withAgent(t, func() {
		aMinute()
		c.wantRuns("[2] []")
	})
}

func TestADeadlineKillsARunningHook(t *testing.T) {
	hang := func(ctx context.Context, list api.List[api.Placement]) (string, error) {
		if len(list.Items) > 0 {
			<-ctx.Done()
		}
		return "", ctx.Err()
	}
	for name, then := range map[string]func(*cluster){
		"cut off": (*cluster).cutOff,
		"ended": func(c *cluster) { // the agent has the new list, and the hook does not
			c.change(2, `{"cluster":"c1","revision":2,"items":[],"stopping":[{"id":2,"stopBy":"2000-01-01T01:00:00Z","later":true}]}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(listOf(exclusive))
			c.hook = hang
			c.withAgent(t, func() {
				then(c)
				aMinute()
				c.wantStopAt(c.wantRuns("[2] []", "[] [2]")[1], 21*time.Second)
			})
		})
	}
}

func TestARestartKeepsTheDeadline(t *testing.T) {
	c := newCluster(listOf(plain + "," + exclusive))
	c.withAgent(t, func() {
		time.Sleep(11 * time.Second)
		c.cutOff()
		c.stop()
		c.takeRuns()
		time.Sleep(5 * time.Second)
		c.start()
		aMinute()
		c.wantStopAt(c.wantRuns("[1] [2]")[0], (10+21)*time.Second)
	})
	if !strings.Contains(c.log.String(), "nothing will stop it") {
		t.Errorf("the log:\n%s", &c.log)
	}
}

func TestAfterARebootTheStoredListIsUsedOnlyIfCutOff(t *testing.T) {
	for cutOff, want := range map[bool]string{true: "[1] [2]", false: "[2] []"} {
		c := newCluster(listOf(plain + "," + exclusive))
		c.withAgent(t, func() {
			c.stop()
			c.takeRuns()
			c.locked(func() { c.boot, c.asleep, c.answers["placements"] = "second", -time.Hour, listOf(exclusive) })
			if cutOff {
				c.cutOff()
			}
			c.start()
			time.Sleep(3 * time.Second)
			c.wantRuns(want)
		})
	}
}

func TestTimeInSuspendCounts(t *testing.T) {
	c := newCluster(listOf(exclusive))
	c.withAgent(t, func() {
		c.cutOff()
		c.locked(func() { c.asleep = time.Hour })
		time.Sleep(time.Second)
		c.wantRuns("[2] []", "[] [2]")
	})
}

func TestWorkWhoseDeadlineCannotBeStoredDoesNotStart(t *testing.T) {
	c := newCluster(listOf(plain))
	c.withAgent(t, func() {
		obstacle := filepath.Join(c.dir, "h1", "list.json.new")
		if err := os.Mkdir(obstacle, 0o700); err != nil {
			t.Fatal(err)
		}
		c.change(2, listOf(plain+","+exclusive))
		aMinute()
		c.wantRuns("[1] []", "[1] [2]")
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		aMinute()
		c.wantRuns("[1 2] []")
	})
	if strings.Count(c.log.String(), "cannot write") != 1 {
		t.Errorf("the log:\n%s", &c.log)
	}
}

func TestADamagedStateFileIsRefusedByName(t *testing.T) {
	for _, name := range []string{"list.json", "outcomes.json"} {
		for _, content := range []string{"", `{"list":{"items":[`, `[]`, `{"list":7,"reports":7}`} {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := agent.OpenLedger(dir, ""); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s with %q: %v", name, content, err)
			}
		}
	}
}
