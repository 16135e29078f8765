package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/agent"
)

const oneItem = `{"cluster":"c1","revision":1,"items":[{"id":1,"state":"active","data":{"a":"<b>"}}]}`

func (c *cluster) lines() (lines []string) {
	for _, r := range c.runs {
		lines = append(lines, r.line)
	}
	return lines
}

func TestTheRunnerGetsEachListAsItCame(t *testing.T) {
	list := func(revision int, address, stopping string) string {
		return fmt.Sprintf(`{"cluster":"c1","revision":%d,"items":[{"id":1,"state":"new","address":%q}],"stopping":[%s]}`, revision, address, stopping)
	}
	c := newCluster(`{"revision": 1, "cluster": "c1",
		"items": [{"id": 1, "state": "new", "address": "\u0061"}], "stopping": []}`)
	c.withAgent(t, func() {
		c.change(2, list(2, "b", "")) // only an unknown field differs
		c.change(3, list(3, "b", ""))
		c.change(4, list(4, "b", `{"id":2}`))
	})
	if want := []string{list(1, "a", "") + "\n", list(2, "b", "") + "\n", list(4, "b", `{"id":2}`) + "\n"}; !slices.Equal(c.lines(), want) {
		t.Errorf("got  %q\nwant %q", c.lines(), want)
	}
}

func TestAnotherClustersListNeverReachesTheRunner(t *testing.T) {
	c := newCluster(oneItem)
	c.withAgent(t, func() {
		c.change(2, `{"cluster":"c2","revision":2,"items":[]}`)
		aMinute()
	})
	if !slices.Equal(c.lines(), []string{oneItem + "\n"}) {
		t.Errorf("got %q", c.lines())
	}
}

func TestAStreamThatMakesNoProgressIsRetriedWithBackOff(t *testing.T) {
	for stream, warnings := range map[string]int{"": 0, "<html>\n": 1} {
		c := newCluster(oneItem)
		c.answers["events"] = stream
		c.withAgent(t, aMinute)
		if len(c.requests["events"]) > 30 || strings.Count(c.log.String(), "cannot follow") != warnings {
			t.Errorf("%q: %d connections in a minute, and %d warnings", stream, len(c.requests["events"]), strings.Count(c.log.String(), "cannot follow"))
		}
	}
}

func TestTheAgentKeepsTryingThroughBadAnswers(t *testing.T) {
	for _, bad := range []struct{ route, answer string }{{"register", `{"revi`}, {"heartbeat", `{"inter`}, {"heartbeat", `{"interval":"-1s"}`}} {
		c := newCluster(oneItem)
		c.answers[bad.route] = bad.answer
		c.withAgent(t, func() { time.Sleep(5 * time.Minute) })
		if n := len(c.requests[bad.route]); n < 100 || n > 3000 || strings.Count(c.log.String(), "will keep trying") != 1 {
			t.Errorf("%+v: %d calls, and the log:\n%s", bad, n, &c.log)
		}
	}
}

func TestHealthAndTheWaitingListDoNotRunTheHook(t *testing.T) {
	c := newCluster(listOf(`{"id":1,"state":"active"}`))
	c.withAgent(t, func() {
		c.change(2, listOf(`{"id":1,"state":"active","health":"ready","message":"m","serving":true}`))
		c.change(3, `{"cluster":"c1","revision":3,"items":[{"id":1,"state":"active","health":"ready"}],"waiting":[{"id":2}]}`)
		aMinute()
	})
	if len(c.runs) != 1 {
		t.Errorf("the hook was given %q", c.lines())
	}
}

func TestTheHookRunsAgainWhileAnythingIsUnsettled(t *testing.T) {
	for list, lines := range map[string]string{
		listOf(`{"id":1}`): `{"id":1,"health":"unready"}`,
		listOf(`{"id":2}`): `{"id":2,"health":"unreddy"}`,
		`{"cluster":"c1","revision":1,"items":[],"stopping":[{"id":1}]}`: `{"id":1,"health":"unready"}`,
	} {
		c := newCluster(list)
		c.hook = says(lines, nil)
		c.withAgent(t, func() {
			aMinute()
			runs := c.takeRuns()
			if n := len(runs); n < 5 || runs[1].at > time.Second || runs[n-1].at-runs[n-2].at != 10*time.Second {
				t.Fatalf("%s: %d runs", list, n)
			}
			c.locked(func() { c.hook = nil })
			aMinute()
			if n := len(c.takeRuns()); n != 1 {
				t.Errorf("%s: %d runs once it had settled", list, n)
			}
		})
	}
}

func TestTheHookRunsJustBeforeAStopBy(t *testing.T) {
	c := newCluster(`{"cluster":"c1","items":[],"stopping":[{"id":1,"stopBy":"2000-01-01T00:01:00Z"}]}`) // synctest starts at 0:00
	c.hook = says(`{"id":1,"health":"unready"}`, nil)
	c.withAgent(t, aMinute)
	if !slices.ContainsFunc(c.runs, func(r run) bool { return r.at == 59*time.Second }) {
		t.Errorf("the last run was at %s", c.runs[len(c.runs)-1].at)
	}
}

func TestRunEveryRunsAHookThatHasSettled(t *testing.T) {
	c := newCluster(oneItem)
	c.agent = func(a *agent.Agent) { a.RunEvery = 7 * time.Second }
	c.withAgent(t, aMinute)
	if len(c.runs) != 9 || strings.Count(c.log.String(), "the hook ran") != 1 {
		t.Errorf("%d runs, and the log:\n%s", len(c.runs), &c.log)
	}
}

func TestAChangeOfHealthIsTakenFromItsEventWithNoRead(t *testing.T) {
	const event = `{"revision":%d,"events":[{"type":"placement-changed","reason":"reported","placement":{"id":1,"state":%q,"health":"ready","serving":true}}]}` + "\n"
	c := newCluster(listOf(`{"id":1,"state":"active","data":{"image":"web"},"future":true}`))
	c.agent = func(a *agent.Agent) { a.RunEvery = time.Minute }
	c.withAgent(t, func() {
		c.wantReports("1@0 ready")
		send := func(revision int, state api.PlacementState) (reads int) {
			c.locked(func() { delete(c.requests, "placements") })
			fmt.Fprintf(c.stream, event, revision, state)
			time.Sleep(90 * time.Second)
			c.locked(func() { reads = len(c.requests["placements"]) })
			return reads
		}
		if reads := send(2, api.PlacementActive); reads != 0 {
			t.Errorf("the list was read %d times", reads)
		}
		c.wantReports() // the list agrees now
		if last := c.takeRuns()[1]; last.Revision != 2 || !last.Items[0].Serving || !strings.Contains(last.line, `"future":true`) || len(last.Items[0].Data) == 0 {
			t.Errorf("the hook was given %s", last.line)
		}
		if reads := send(3, api.PlacementLeaving); reads != 1 {
			t.Errorf("after a change of state, the list was read %d times", reads)
		}
	})
}

func TestALargeFleetSpreadsItsReconnections(t *testing.T) {
	var longest time.Duration
	for range 30 { // which all fall in the first half once in 10^9 runs
		c := newCluster(listOf(""))
		c.answers["heartbeat"] = `{"interval":"2s","reconnectWithin":"8s"}`
		c.withAgent(t, func() {
			c.locked(func() { c.stream.Close() })
			aMinute()
		})
		longest = max(longest, c.runs[1].at)
	}
	if longest < 4*time.Second || longest > 8250*time.Millisecond {
		t.Errorf("the last agent reconnected after %s", longest)
	}
}
