package agent_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/agent"
)

func TestAListFromAnotherBootStartsNothingWhileTheHostIsAnothers(t *testing.T) {
	c := newCluster(listOf(`{"id":1},{"id":2,"stopIfCutOff":"30s"}`))
	c.withAgent(t, func() {
		c.wantRuns("[1 2] []")
		c.stop()
		c.boot, c.answers["register"] = "second", `{"code":"name-taken"}`
		c.start()
		aMinute()
		c.wantRuns()
		c.locked(func() { c.answers["register"] = `{"code":"cloned"}` })
		aMinute()
		if runs := c.takeRuns(); len(runs) != 1 || runs[0].line != listOf("")+"\n" {
			t.Errorf("a clone's hook was given %+v", runs)
		}
		c.locked(func() { c.answers["register"] = `{"revision":1}` })
		aMinute()
		c.wantRuns("[1 2] []")
	})
}

func TestHeartbeatsNameTheBootOnlyIfItWasStored(t *testing.T) {
	for registered, want := range map[string]string{`{"host":{"status":{"boot":"b"}}}`: `"i/b"`, `{"host":{"status":{}}}`: `"i"`} {
		c := newCluster(listOf(""))
		c.answers["register"] = registered
		c.agent = func(a *agent.Agent) { a.Report.Instance, a.Report.Boot = "i", "b" }
		c.withAgent(t, func() {
			c.locked(func() {
				if beats := c.requests["heartbeat"]; len(beats) < 2 || strings.Count(strings.Join(beats, ""), want) != len(beats) {
					t.Errorf("after %s the heartbeats were %s", registered, beats)
				}
			})
		})
	}
}
