package agent_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
)

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	c := newCluster(`{"cluster":"c1","revision":1,"stopping":[{"id":4,"specRevision":1}],"items":[
		{"id":1,"specRevision":5,"health":"ready"}, {"id":2,"specRevision":6}, {"id":3,"specRevision":7,"health":"unready","message":"a"}]}`)
	c.hook = says(`{"id":3,"health":"unready","message":"b"}`, nil)
	c.withAgent(t, func() {
		c.wantReports("2@6 ready", "3@7 unready b", "4@1 stopped")
		c.change(2, listOf(`{"id":1,"specRevision":5,"health":"ready"}, {"id":2,"specRevision":6,"health":"ready"},
			{"id":3,"specRevision":7,"health":"unready","message":"b"}`))
		aMinute()
		c.wantReports()
	})
}

func TestAFailedRunReportsOnlyItsLines(t *testing.T) {
	c := newCluster(listOf(`{"id":1},{"id":2,"state":"starting"}`))
	c.hook = says(`{"id":1,"health":"ready"}`, io.EOF)
	c.withAgent(t, func() { c.wantReports("1@0 ready") })
}

func TestAReportIsAboutTheListThatTheHookWasGiven(t *testing.T) {
	c := newCluster(listOf(`{"id":1,"specRevision":1}`))
	c.hook = func(context.Context, api.List[api.Placement]) (string, error) {
		time.Sleep(time.Second)
		return "", nil
	}
	c.withAgent(t, func() {
		c.change(2, listOf(`{"id":1,"specRevision":2}`))
		time.Sleep(1500 * time.Millisecond)
		c.wantReports()
		time.Sleep(time.Second)
		c.wantReports("1@2 ready")
	})
}

func TestAReportThatTheListDoesNotShowIsSentAgainWithBackOff(t *testing.T) {
	c := newCluster(oneItem)
	c.withAgent(t, func() {
		time.Sleep(5 * time.Minute)
		if n := len(c.takeReports()); n < 5 || n > 20 {
			t.Errorf("it was sent %d times", n)
		}
		c.locked(func() { c.stream.Close() }) // as an election does
		time.Sleep(250 * time.Millisecond)
		c.wantReports("1@0 ready")
	})
}

func TestAReadyThatTheLeaderHoldsBackIsTakenBack(t *testing.T) {
	c := newCluster(listOf(`{"id":1,"health":"unready"}`))
	c.withAgent(t, func() {
		c.wantReports("1@0 ready")
		c.locked(func() { c.hook = says(`{"id":1,"health":"unready"}`, nil) })
		c.change(2, listOf(`{"id":1,"health":"unready","state":"leaving"}`))
		aMinute()
		c.wantReports("1@0 unready")
	})
}

func TestManyReportsAreSplitToTheLimits(t *testing.T) {
	const count = 12_000
	var items, lines []string
	for id := 1; id <= count; id++ {
		items = append(items, fmt.Sprintf(`{"id":%d}`, id))
		if id > 11_000 {
			lines = append(lines, fmt.Sprintf(`{"id":%d,"health":"unready","message":"%s"}`, id, strings.Repeat(`\u0001`, 600)))
		}
	}
	c := newCluster(listOf(strings.Join(items, ",")))
	c.hook = says(strings.Join(lines, "\n"), nil)
	c.withAgent(t, func() {
		c.locked(func() {
			for _, body := range c.requests["reports"] {
				if n := strings.Count(body, `"id"`); len(body) > 1<<20 || n > 10_000 {
					t.Errorf("a request has %d reports in %d bytes", n, len(body))
				}
			}
		})
		if n := len(c.takeReports()); n != count {
			t.Errorf("%d reports were sent", n)
		}
	})
}

const aJob = `{"id":1,"specRevision":3,"job":true}`

func TestAJobsEndOutlastsAnOutageAndARestartAndIsNotRunAgain(t *testing.T) {
	c := newCluster(listOf(aJob))
	c.silent, c.hook = []string{"reports"}, says(`{"id":1,"health":"done"}`, nil)
	c.withAgent(t, func() {
		aMinute()
		c.wantRuns("[1] []", "[] []")
		c.stop()
		c.locked(func() { c.hook = nil })
		c.start()
		aMinute()
		c.silence()
		aMinute()
		c.wantRuns("[] []") // though the list still has it
		if got := slices.Compact(c.takeReports()); !slices.Equal(got, []string{"1@3 done"}) {
			t.Errorf("reported %q", got)
		}
	})
}

func TestAJobsEndIsNotSentToAnotherCluster(t *testing.T) {
	other := strings.Replace(listOf(aJob), "c1", "c2", 1)
	c := newCluster(listOf(aJob))
	c.silent, c.hook = []string{"reports"}, says(`{"id":1,"health":"failed"}`, nil)
	c.withAgent(t, func() {
		c.locked(func() { c.answers["placements"], c.silent, c.hook = other, nil, nil })
		aMinute()
		c.wantReports()

		c.stop()
		if err := os.WriteFile(filepath.Join(c.dir, "h1", "cluster"), []byte("c2"), 0o600); err != nil {
			t.Fatal(err)
		}
		c.start()
		c.wantReports("1@3 ready")
	})
}

func TestAFailureIsSentThoughTheHookHasMovedOn(t *testing.T) {
	c := newCluster(listOf(`{"id":1}`))
	c.silent, c.hook = []string{"reports"}, says(`{"id":1,"health":"failed","message":"m"}`, nil)
	c.withAgent(t, func() {
		c.locked(func() { c.hook = nil })
		time.Sleep(time.Second)
		c.silence()
		aMinute()
		if got := slices.Compact(c.takeReports()); !slices.Equal(got, []string{"1@0 failed m", "1@0 ready"}) {
			t.Errorf("reported %q", got)
		}
	})
}

func TestAnOldServerIsToldWhatItHasRoutesFor(t *testing.T) {
	c := newCluster(listOf(`{"id":1,"state":"active"},{"id":2,"state":"starting"},{"id":3},{"id":4}`))
	c.answers["heartbeat"], c.answers["reports"], c.answers["ready"], c.answers["fail"] = `{"interval":"2s"}`, `{"code":"not-found"}`, `{}`, `{"code":"blocked"}`
	c.hook = says(`{"id":3,"health":"failed","message":"m"}`+"\n"+`{"id":4,"health":"unready"}`, nil)
	c.withAgent(t, func() {})
	if len(c.requests["ready"]) != 1 || !slices.Equal(c.requests["fail"], []string{`{"message":"m"}`}) || strings.Contains(c.log.String(), "cannot send") {
		t.Errorf("the requests were %q, and the log:\n%s", c.requests, &c.log)
	}
}
