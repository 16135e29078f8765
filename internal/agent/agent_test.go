package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
)

const oneItem = `{"cluster":"c1","revision":1,"items":[{"id":1,"state":"active","data":{"a":"<b>"}}]}`

// cluster stands in for the servers, in memory, so that tests can run on synctest's clock.
type cluster struct {
	mu sync.Mutex
	// answers maps the last element of a path to a body. The event stream stays open unless it has one.
	answers map[string]string
	calls   map[string]int
	stream  *io.PipeWriter
	lists   []string // that the Runner was given
	failure error    // that the Runner returns
	log     bytes.Buffer
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	route := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
	c.calls[route]++
	answer, canned := c.answers[route]
	body := io.NopCloser(strings.NewReader(answer))
	if !canned {
		reader, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(context.Canceled) })
		body, c.stream = reader, writer
	}
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func (c *cluster) Run(_ context.Context, list []byte) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lists = append(c.lists, string(list))
	return nil, c.failure
}

// change gives the host another list, announces it with an event of an unknown type, and lets the agent settle.
func (c *cluster) change(revision int, list string) {
	c.mu.Lock()
	c.answers["placements"] = list
	stream := c.stream
	c.mu.Unlock()
	fmt.Fprintf(stream, `{"revision":%d,"events":[{"type":"from-the-future"}]}`+"\n", revision)
	synctest.Wait()
}

func newCluster(list string) *cluster {
	return &cluster{calls: map[string]int{}, answers: map[string]string{
		"register": `{"revision":1}`, "heartbeat": `{"interval":"2s"}`, "reports": `{}`, "placements": list,
	}}
}

// withAgent runs an agent for as long as during takes, and waits for it to stop.
func (c *cluster) withAgent(t *testing.T, during func()) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		instance, err := agent.OpenInstance(dir, "h1")
		if err != nil {
			t.Fatal(err)
		}
		defer instance.Close()
		pin, err := agent.OpenClusterPin(dir, "h1", "")
		if err != nil {
			t.Fatal(err)
		}
		ledger, err := agent.OpenLedger(dir, "h1")
		if err != nil {
			t.Fatal(err)
		}
		berth, err := client.New(client.Config{HTTPClient: &http.Client{Transport: c}})
		if err != nil {
			t.Fatal(err)
		}
		a := &agent.Agent{Name: "h1", Client: berth, Runner: c, Pin: pin, Ledger: ledger, Logger: hclog.New(&hclog.LoggerOptions{Output: &c.log})}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- a.Run(ctx) }()
		synctest.Wait()
		during()
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func aMinute() { time.Sleep(time.Minute) }

func TestTheRunnerGetsEachListAsItCame(t *testing.T) {
	list := func(revision int, address, stopping string) string {
		return fmt.Sprintf(`{"cluster":"c1","revision":%d,"items":[{"id":1,"state":"new","address":%q}],"stopping":[%s]}`, revision, address, stopping)
	}
	c := newCluster(`{"revision": 1, "cluster": "c1",
		"items": [{"id": 1, "state": "new", "address": "\u0061"}], "stopping": []}`)
	c.withAgent(t, func() {
		c.change(2, list(2, "b", "")) // only an unknown field differs
		c.change(3, list(3, "b", ""))
		c.change(4, list(4, "b", "{}"))
	})
	if want := []string{list(1, "a", "") + "\n", list(2, "b", "") + "\n", list(4, "b", "{}") + "\n"}; !slices.Equal(c.lists, want) {
		t.Errorf("got  %q\nwant %q", c.lists, want)
	}
}

func TestAnotherClustersListNeverReachesTheRunner(t *testing.T) {
	c := newCluster(oneItem)
	c.withAgent(t, func() {
		c.change(2, `{"cluster":"c2","revision":2,"items":[]}`)
		aMinute()
	})
	if !slices.Equal(c.lists, []string{oneItem + "\n"}) {
		t.Errorf("got %q", c.lists)
	}
}

func TestStartingPlacementsAreReadyOnlyOnceTheRunnerSucceeds(t *testing.T) {
	for failure, ready := range map[error]int{nil: 1, io.EOF: 0} {
		c := newCluster(`{"cluster":"c1","items":[{"id":1,"state":"active"},{"id":2,"state":"starting"}]}`)
		c.failure = failure
		c.withAgent(t, func() { time.Sleep(10 * time.Second) }) // a longer silence would reconnect
		if retried := len(c.lists) > 1; min(c.calls["reports"], 1) != ready || retried != (failure != nil) {
			t.Errorf("with %v: %d runs, and %d reported ready", failure, len(c.lists), c.calls["reports"])
		}
	}
}

func TestAStreamThatMakesNoProgressIsRetriedWithBackOff(t *testing.T) {
	for stream, warnings := range map[string]int{"": 0, "<html>\n": 1} {
		c := newCluster(oneItem)
		c.answers["events"] = stream
		c.withAgent(t, aMinute)
		if c.calls["events"] > 30 || strings.Count(c.log.String(), "cannot follow") != warnings {
			t.Errorf("%q: %d connections in a minute, and %d warnings", stream, c.calls["events"], strings.Count(c.log.String(), "cannot follow"))
		}
	}
}

func TestTheAgentKeepsTryingThroughBadAnswers(t *testing.T) {
	for _, bad := range []struct{ route, answer string }{{"register", `{"revi`}, {"heartbeat", `{"inter`}, {"heartbeat", `{"interval":"-1s"}`}} {
		c := newCluster(oneItem)
		c.answers[bad.route] = bad.answer
		c.withAgent(t, func() { time.Sleep(5 * time.Minute) })
		if n := c.calls[bad.route]; n < 100 || n > 3000 || strings.Count(c.log.String(), "will keep trying") != 1 {
			t.Errorf("%+v: %d calls, and the log:\n%s", bad, n, &c.log)
		}
	}
}
