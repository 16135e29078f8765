package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/api"
)

func TestStopDelayNeverPassesAStopByOrDelaysExclusiveWork(t *testing.T) {
	const none, s = time.Hour, time.Second
	for _, c := range []struct {
		name       string
		record     record
		stopIn     time.Duration
		listed     bool
		term, kill time.Duration
	}{
		{"restart in place", record{WasReady: true}, none, true, 5 * s, 15 * s},
		{"ample time", record{WasReady: true}, 30 * s, false, 5 * s, 29 * s},
		{"little time", record{WasReady: true}, 4 * s, false, 2 * s, 3 * s},
		{"too late", record{WasReady: true}, -s, false, 0, 0},
		{"never ready", record{}, 30 * s, false, 0, 29 * s},
		{"cut off", record{WasReady: true, Exclusive: true}, 30 * s, false, 0, 29 * s},
		{"exclusive, and forgotten", record{WasReady: true, Exclusive: true}, none, false, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var stopBy time.Time
			if c.stopIn != none {
				stopBy = time.Now().Add(c.stopIn)
			}
			c.record.Task.StopDelay = "5s"
			if got := c.record.stopPlan(stopBy, c.listed); got != (stopPlan{c.term, c.kill}) {
				t.Errorf("%s: got %+v", c.name, got)
			}
		})
	}
}

func TestOnlyThePlacementsVariablesAreExpandedInACommand(t *testing.T) {
	t.Setenv("ADDRESS", "")
	t.Setenv("OWN", "own")
	v := variablesOf(api.Placement{ID: 7, Address: "fd00::5", AutoPorts: map[string]int{"http": 20001}})
	if got := fmt.Sprint(v.expandCommand([]string{"$ADDRESS", "${PORT_HTTP}0", "$OWN $0 $$ $PORT_HTTPS"})); got != "[fd00::5 200010 $OWN $0 $$ $PORT_HTTPS]" {
		t.Errorf("got %s", got)
	}
	if got := v.expandURL("http://$ADDRESS:$PORT_HTTP/$OWN/$PLACEMENT_ID"); got != "http://[fd00::5]:20001/own/7" {
		t.Errorf("got %s", got)
	}
}

func TestLogsAreBounded(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, logsDir), 0o700); err != nil {
		t.Fatal(err)
	}
	for id := 1; id <= 2*maxOldLogs; id++ {
		output, err := openLog(logPath(filepath.Join(dir, fmt.Sprint(id))))
		if err != nil {
			t.Fatal(err)
		}
		for range map[int]int{1: 1000}[id] {
			_, _ = output.Write(bytes.Repeat([]byte("x"), 32<<10)) // it never fails
		}
		fmt.Fprint(output, "\nthe end\r\n\n")
		if err := output.file.Close(); err != nil || output.lastLine() != "the end" {
			t.Fatalf("the last line is %.64q (%v)", output.lastLine(), err)
		}
	}
	if err := pruneLogs(dir, map[uint64]*process{1: {}}); err != nil {
		t.Fatal(err)
	}
	logs, _ := filepath.Glob(filepath.Join(dir, logsDir, "*")) // the pattern is valid
	if len(logs) != maxOldLogs+2 {
		t.Errorf("the logs are %q", logs)
	}
	for _, path := range logs {
		if content, err := os.ReadFile(path); err != nil || len(content) > maxLogBytes {
			t.Errorf("%s has %d bytes (%v)", path, len(content), err)
		}
	}
}

func TestWhatNeedsANewProcess(t *testing.T) {
	t.Setenv("ADDRESS", "")
	started := api.Placement{ID: 1, Workload: "web", SpecRevision: 2, Data: []byte("1"), AutoPorts: map[string]int{"http": 20001}}
	running := newProcess("", started, task{})
	running.Variables = variablesOf(started)
	for name, c := range map[string]struct {
		change func(*api.Placement)
		want   bool
	}{
		"a label":           {func(p *api.Placement) { p.SpecRevision = 3 }, false},
		"gaining an update": {func(p *api.Placement) { p.Version = 2 }, false},
		"a rollout restart": {func(p *api.Placement) { p.SpecRevision, p.Version = 3, 3 }, true},
		"data":              {func(p *api.Placement) { p.SpecRevision, p.Data = 3, []byte("2") }, true},
		"ports":             {func(p *api.Placement) { p.SpecRevision, p.Ports = 3, []api.Port{"80/tcp"} }, true},
		"an id used again":  {func(p *api.Placement) { p.Workload = "db" }, true},
		"its first address": {func(p *api.Placement) { p.Address = "10.0.0.5" }, true},
	} {
		now := started
		if c.change(&now); running.outdatedBy(now) != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}
