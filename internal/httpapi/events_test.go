package httpapi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

// stream opens /v1/events, and returns its lines.
func (c *caller) stream(query string) *bufio.Reader {
	request := must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.base+"/v1/events?"+query, nil))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		c.t.Fatalf("%s: %v, %v", query, response, err)
	}
	c.t.Cleanup(func() { response.Body.Close() })
	return bufio.NewReader(response.Body)
}

// nextEvents skips keep-alive lines.
func nextEvents(t *testing.T, lines *bufio.Reader) []api.Event {
	t.Helper()
	for {
		var line api.Revision
		if err := json.Unmarshal(must(lines.ReadBytes('\n')), &line); err != nil {
			t.Fatal(err)
		}
		if len(line.Events) > 0 {
			return line.Events
		}
	}
}

// This test runs alone, since it counts all that the process allocates. If each stream went through the
// whole revision, each would cost some hundreds of KiB.
func TestAStreamCostsItsOwnEventsAndNotTheWholeRevision(t *testing.T) {
	const streams, workloads = 500, 5000
	c := start(t, nil).caller(nil, "")
	items := make([]string, workloads)
	apply := func(data int) (allocated int64) {
		for i := range items {
			items[i] = fmt.Sprintf(`{"name": "w%d", "replicas": 0, "labels": {"env": "prod", "team": "t%[1]d"}, "data": %d}`, i, data)
		}
		c.want(http.StatusOK, "POST /v1/apply", `{"workloads": [`+strings.Join(items, ",")+`]}`)
		return totalAllocated()
	}
	before := apply(1)
	applyAlone := apply(2) - before

	var open []*bufio.Reader
	for i := range streams / 2 {
		open = append(open, c.stream(fmt.Sprint("follow=true&after=2&workload=w", i)), c.stream(fmt.Sprint("follow=true&after=2&selector=env=prod,team=t", i)))
	}
	before = totalAllocated()
	apply(3)
	for i, lines := range open {
		if events := nextEvents(t, lines); len(events) != 1 || events[0].Workload.Name != fmt.Sprint("w", i/2) {
			t.Fatalf("stream %d got %+v", i, events)
		}
	}
	if each := (totalAllocated() - before - applyAlone) / streams; each > 100<<10 {
		t.Errorf("each stream cost %d KiB", each>>10)
	}
}

func totalAllocated() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.TotalAlloc)
}

func TestWatcherHearsThatAnObjectLeftItsSelector(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	for _, team := range []string{"x", "y"} {
		c.want(http.StatusOK, "POST /v1/apply", fmt.Sprintf(
			`{"hosts": [{"name": "h", "labels": {"team": %q}}], "workloads": [{"name": "w", "replicas": 0, "labels": {"team": %[1]q}}]}`, team))
	}
	_, answer := c.send("GET /v1/events?after=1&selector=team=x", "")
	if !strings.Contains(answer, `"host-changed"`) || !strings.Contains(answer, `"workload-changed"`) {
		t.Errorf("got %q", answer)
	}
}

func TestFilteredStreamEndsWhenItsTokenIsRevoked(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	lines := r.caller(security.TLS, r.token("a1", api.TokenAgent, "h1")).stream("follow=true&host=h1")
	admin := r.caller(security.TLS, security.AdminToken)
	admin.want(http.StatusOK, "DELETE /v1/tokens/a1", "")
	admin.want(http.StatusOK, "POST /v1/apply", `{"hosts": [{"name": "h1"}]}`)
	if rest := string(must(io.ReadAll(lines))); strings.Contains(rest, "events") {
		t.Errorf("after the revocation it got %s", rest)
	}
}
