package inspect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestGetShowsOneStack(t *testing.T) {
	const objects = `{"items":[{"name":"ours","stack":"shop"},{"name":"theirs","stack":"blog"},{"name":"theirs-too"}]}`
	answers := clitest.Answers{
		"GET /v1/hosts": objects, "GET /v1/workloads": objects, "GET /v1/teams": objects,
		"GET /v1/placements": `{"items":[{"workload":"ours"},{"workload":"theirs"}],"waiting":[{"workload":"theirs-too"}]}`,
	}
	for _, kind := range []string{"hosts", "workloads", "teams", "placements"} {
		got := clitest.Run(t, answers, "", "get "+kind+" --stack shop --stale -o json")
		if !strings.Contains(got.Stdout, "ours") || strings.Contains(got.Stdout, "theirs") || !strings.HasSuffix(got.Requests[0], "?stale=true") {
			t.Errorf("%s: got %+v", kind, got)
		}
		if got := clitest.Run(t, answers, "", "__complete get "+kind+" --stack="); !strings.HasPrefix(got.Stdout, "blog") || !strings.Contains(got.Stdout, "shop") {
			t.Errorf("completing for %s: got %+v", kind, got)
		}
	}
	clitest.Check(t, answers, clitest.Case{Line: "get hosts ours --stack shop", Code: 2, Stderr: "names or filters"})
}

func TestEventsStartAtATime(t *testing.T) {
	ago := func(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
	var lines []string
	for i, age := range []time.Duration{3 * time.Hour, time.Hour, 4 * time.Hour} { // the last is from a leader whose clock is behind
		lines = append(lines, fmt.Sprintf(`{"revision":%d,"time":%q,"events":[{"type":"new","message":"change-%[1]d"}]}`, i+1, ago(age)))
	}
	answers := clitest.Answers{"GET /v1/events": strings.Join(lines, "\n")}
	for since, want := range map[string]int{"2h": 2, ago(2 * time.Hour): 2, "5h": 3, "1m": 0} {
		if got := clitest.Run(t, answers, "", "events --since "+since); got.Code != 0 || strings.Count(got.Stdout, "change-") != want {
			t.Errorf("since %s: want %d events, got %+v", since, want, got)
		}
	}
	clitest.Check(t, answers,
		clitest.Case{Line: "events --since yesterday", Code: 2, Stderr: "--since must be"},
		clitest.Case{Line: "events --since=-1h", Code: 2, Stderr: "--since must be"})
}
