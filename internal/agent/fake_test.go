package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
)

// cluster stands in for the servers and the hook, in memory, so that tests can run on synctest's clock.
type cluster struct {
	t     *testing.T
	dir   string
	epoch time.Time
	agent func(*agent.Agent) // adjusts each agent before it runs
	stop  func()

	mu sync.Mutex
	// answers maps the last element of a path to a body, which is a refusal if it has a code. The event stream stays
	// open unless it has one.
	answers map[string]string
	// silent routes never answer.
	silent   []string
	requests map[string][]string // the bodies that were answered
	stream   *io.PipeWriter
	hook     func(context.Context, api.List[api.Placement]) (string, error)
	runs     []run
	boot     string
	asleep   time.Duration // for which the machine was suspended
	log      bytes.Buffer
}

// run is one call of the Runner.
type run struct {
	at   time.Duration
	line string
	api.List[api.Placement]
}

// String gives the ids of the items, and of the stopping.
func (r run) String() string {
	var ids [2][]uint64
	for i, list := range [][]api.Placement{r.Items, r.Stopping} {
		for _, p := range list {
			ids[i] = append(ids[i], p.ID)
		}
	}
	return fmt.Sprint(ids[0], ids[1])
}

func newCluster(list string) *cluster {
	return &cluster{requests: map[string][]string{}, boot: "first", answers: map[string]string{
		"register": `{"revision":1}`, "heartbeat": `{"interval":"2s","format":2}`, "reports": `{}`, "placements": list,
	}}
}

func listOf(items string) string { return `{"cluster":"c1","revision":1,"items":[` + items + `]}` }

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	route := path.Base(r.URL.Path)
	c.mu.Lock()
	if slices.Contains(c.silent, route) {
		c.mu.Unlock()
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	defer c.mu.Unlock()
	var sent []byte
	if r.Body != nil {
		sent, _ = io.ReadAll(r.Body) // it is in memory
	}
	c.requests[route] = append(c.requests[route], string(sent))
	answer, canned := c.answers[route]
	response := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}
	if strings.HasPrefix(answer, `{"code"`) {
		response.StatusCode = http.StatusConflict
	}
	if !canned {
		reader, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(context.Canceled) })
		response.Body, c.stream = reader, writer
		go func() { // as a server does, so that a quiet stream is not taken for a frozen one
			for err := error(nil); err == nil; _, err = writer.Write([]byte("\n")) {
				select {
				case <-r.Context().Done():
					return
				case <-time.After(5 * time.Second):
				}
			}
		}()
	}
	return response, nil
}

func (c *cluster) Run(ctx context.Context, line []byte) ([]byte, error) {
	r := run{at: time.Since(c.epoch), line: string(line)}
	if err := json.Unmarshal(line, &r.List); err != nil {
		c.t.Error(err)
	}
	c.mu.Lock()
	c.runs = append(c.runs, r)
	hook := c.hook
	c.mu.Unlock()
	if hook == nil {
		return nil, nil
	}
	lines, err := hook(ctx, r.List)
	return []byte(lines), err
}

func says(lines string, err error) func(context.Context, api.List[api.Placement]) (string, error) {
	return func(context.Context, api.List[api.Placement]) (string, error) { return lines, err }
}

// locked lets the agent settle, and then calls f with the lock held.
func (c *cluster) locked(f func()) {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *cluster) silence(routes ...string) { c.locked(func() { c.silent = routes }) }

func (c *cluster) cutOff() { c.silence("register", "heartbeat", "placements", "reports", "events") }

// change gives the host another list, announces it with an event of an unknown type, and lets the agent settle.
func (c *cluster) change(revision int, list string) {
	var stream *io.PipeWriter
	c.locked(func() {
		c.answers["placements"], stream = strings.Replace(list, `"revision":1,`, fmt.Sprintf(`"revision":%d,`, revision), 1), c.stream
	})
	fmt.Fprintf(stream, `{"revision":%d,"events":[{"type":"from-the-future"}]}`+"\n", revision)
	synctest.Wait()
}

// takeRuns returns the runs since it was last called.
func (c *cluster) takeRuns() (runs []run) {
	c.locked(func() { runs, c.runs = c.runs, nil })
	return runs
}

// takeReports returns the reports since it was last called, each as "id@specRevision health message".
func (c *cluster) takeReports() (reports []string) {
	c.locked(func() {
		for _, body := range c.requests["reports"] {
			var sent api.HealthReports
			if err := json.Unmarshal([]byte(body), &sent); err != nil {
				c.t.Error(err)
			}
			for _, r := range sent.Reports {
				reports = append(reports, strings.TrimSpace(fmt.Sprintf("%d@%d %s %s", r.ID, r.SpecRevision, r.Health, r.Message)))
			}
		}
		delete(c.requests, "reports")
	})
	return reports
}

func (c *cluster) wantReports(want ...string) {
	c.t.Helper()
	if got := c.takeReports(); !slices.Equal(got, want) {
		c.t.Errorf("reported %q, not %q", got, want)
	}
}

// wantRuns compares the ids in the lists since the runs were last taken, and counts a repeat as one.
func (c *cluster) wantRuns(want ...string) []run {
	c.t.Helper()
	runs := slices.CompactFunc(c.takeRuns(), func(a, b run) bool { return a.String() == b.String() })
	if fmt.Sprint(runs) != fmt.Sprint(want) {
		c.t.Fatalf("the hook was given %v, not %v", runs, want)
	}
	return runs
}

func (c *cluster) uptime() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Hour + time.Since(c.epoch) + c.asleep
}

// start runs an agent until c.stop is called.
func (c *cluster) start() {
	pin, err := agent.OpenClusterPin(c.dir, "h1", "")
	if err != nil {
		c.t.Fatal(err)
	}
	ledger, err := agent.OpenLedgerWithClock(filepath.Join(c.dir, "h1"), c.boot, c.uptime)
	if err != nil {
		c.t.Fatal(err)
	}
	berth, err := client.New(client.Config{HTTPClient: &http.Client{Transport: c}})
	if err != nil {
		c.t.Fatal(err)
	}
	a := &agent.Agent{Name: "h1", Client: berth, Runner: c, Pin: pin, Ledger: ledger, Logger: hclog.New(&hclog.LoggerOptions{Output: &c.log})}
	if c.agent != nil {
		c.agent(a)
	}
	ctx, stop := context.WithCancel(c.t.Context())
	ended := make(chan error)
	go func() { ended <- a.Run(ctx) }()
	c.stop = sync.OnceFunc(func() {
		stop()
		if err := <-ended; err != nil {
			c.t.Error(err)
		}
	})
	synctest.Wait()
}

// withAgent runs an agent for as long as during takes, and waits for it to stop.
func (c *cluster) withAgent(t *testing.T, during func()) {
	c.dir = t.TempDir()
	if err := os.Mkdir(filepath.Join(c.dir, "h1"), 0o700); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		c.t, c.epoch = t, time.Now()
		c.start()
		defer func() { c.stop() }()
		during()
	})
}

func aMinute() { time.Sleep(time.Minute) }
