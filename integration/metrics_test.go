package integration

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// samples holds a value for each series, which is written as Prometheus writes it.
type samples map[string]float64

func parseSamples(t testing.TB, text string) samples {
	parsed := samples{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); !strings.HasPrefix(line, "#") {
			parsed[line[:i]] = must(strconv.ParseFloat(strings.TrimSpace(line[i:]), 64))(t)
		}
	}
	return parsed
}

func (c *cluster) exposition(s *localcluster.Process) string {
	c.t.Helper()
	request := must(http.NewRequestWithContext(c.ctx, http.MethodGet, "http://"+s.Address+"/metrics", nil))(c.t)
	transport := &http.Transport{DisableKeepAlives: true}
	if c.Security != nil {
		request.URL.Scheme, transport.TLSClientConfig = "https", c.Security.TLS
		request.Header.Set("Authorization", "Bearer "+c.Security.AdminToken)
	}
	response, err := transport.RoundTrip(request)
	check(c.t, err)
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body))(c.t))
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("%s answered a scrape with %s: %s", s.Name, response.Status, text)
	}
	return text
}

// awaitSums waits until some series, each summed over the servers given, have the values wanted.
func (c *cluster) awaitSums(want samples, servers ...*localcluster.Process) {
	c.t.Helper()
	c.await(func() (err error) {
		sums := samples{}
		for _, s := range servers {
			for series, value := range parseSamples(c.t, c.exposition(s)) {
				sums[series] += value
			}
		}
		for series, value := range want {
			if sum, exposed := sums[series]; !exposed || sum != value {
				err = errors.Join(err, fmt.Errorf("%s is %v, not %v (exposed: %v)", series, sum, value, exposed))
			}
		}
		return err
	})
}

func TestMetricsCountEachThingOnceThroughTheLossOfALeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	_, followers := c.leader()
	c.declare("h1", "h2")
	forwarder := followers[0].Client()
	defer forwarder.Close()
	cpus := func(name string, replicas int, cpu api.Quantity) api.Workload {
		return api.Workload{Name: name, Replicas: &replicas, Resources: api.Resources{"cpu": cpu}}
	}
	for _, option := range []client.Option{client.DryRun(), client.Key("once"), client.Key("once")} {
		must(forwarder.Place(c.ctx, cpus("web", 4, "1"), option))(t)
	}
	for _, option := range []client.Option{client.DryRun(), client.Key("refused")} {
		if _, err := forwarder.Place(c.ctx, cpus("huge", 1, "9"), option); !errors.Is(err, api.CodeNoFit) {
			t.Fatalf("got %v", err)
		}
	}
	must(c.api.PutWorkload(c.ctx, cpus("waits", 3, "9")))(t)
	must(c.api.Drain(c.ctx, "h1"))(t)
	must(c.api.Scale(c.ctx, "web", 3))(t)
	c.awaitSums(samples{
		`berth_placements_total{reason="requested"}`: 4, `berth_moves_total{reason="drained"}`: 2, `berth_removals_total{reason="scaled-down"}`: 1,
		`berth_refusals_total{code="no-fit"}`: 1, `berth_no_fit_refusals_total{obstacle="resources"}`: 1, `berth_refusals_total{code="busy"}`: 0,
		"berth_is_leader": 1, "berth_has_leader": 3,
	}, c.Servers...)
	for _, s := range c.Servers {
		c.awaitSums(samples{
			`berth_cluster_hosts{availability="active",state="ready"}`: 1, `berth_cluster_hosts{availability="draining",state="ready"}`: 1,
			"berth_cluster_workloads": 2, "berth_cluster_placements": 3, "berth_cluster_pending_replicas": 3, "berth_revision": 6,
			"berth_cluster_voters": 3, "berth_cluster_can_lose": 1,
		}, s)
	}

	leader, followers := c.leader()
	leader.Kill()
	must(c.api.Place(c.ctx, cpus("later", 1, "1")))(t)
	successor, _ := c.leader()
	c.await(func() error {
		scraped := parseSamples(t, c.exposition(successor))
		for _, series := range []string{
			"berth_elections_total", "berth_decision_duration_seconds_count", "berth_commit_duration_seconds_count",
			`berth_raft_role_changes_total{role="leader"}`, "berth_raft_commit_duration_seconds_count", "berth_raft_log_write_duration_seconds_count",
			"berth_raft_apply_duration_seconds_count", "berth_raft_replication_duration_seconds_count", "berth_raft_follower_silence_seconds_count",
			`berth_cluster_peer_lag_revisions{peer="` + leader.Name + `"}`,
		} {
			if scraped[series] < 1 {
				return fmt.Errorf("the new leader has not counted %s", series)
			}
		}
		return nil
	})
	c.awaitSums(samples{"berth_is_leader": 1, "berth_cluster_can_lose": 0, `berth_cluster_peer_healthy{peer="` + leader.Name + `"}`: 0}, followers...)

	c.startAll()
	c.awaitSums(samples{"berth_revision": 7, "berth_cluster_placements": 4, `berth_placements_total{reason="requested"}`: 0, `berth_moves_total{reason="drained"}`: 0}, leader)

	followers[0].Kill()
	followers[1].Signal(syscall.SIGSTOP)
	c.awaitSums(samples{"berth_has_leader": 0, "berth_cluster_placements": 4}, leader)
}

func TestSeriesDoNotGrowWithTheFleet(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	seriesWith := func(size int) []string {
		var fleet api.Apply
		for i := range size {
			fleet.Hosts = append(fleet.Hosts, api.Host{Name: fmt.Sprint("h", i), Agentless: i%2 == 0})
			fleet.Workloads = append(fleet.Workloads, api.Workload{Name: fmt.Sprint("w", i)})
		}
		must(c.api.Apply(c.ctx, fleet))(t)
		must(c.api.Drain(c.ctx, fmt.Sprint("h", size-2)))(t)
		if _, err := c.api.Host(c.ctx, fmt.Sprint("missing", size)); !errors.Is(err, api.CodeNotFound) {
			t.Fatalf("got %v", err)
		}
		scraped := parseSamples(t, c.exposition(c.Servers[0]))
		if scraped["berth_cluster_workloads"] != float64(size) {
			t.Fatalf("there are %v workloads, not %d", scraped["berth_cluster_workloads"], size)
		}
		return slices.Sorted(maps.Keys(scraped))
	}
	if small, large := seriesWith(2), seriesWith(200); !slices.Equal(small, large) {
		t.Errorf("2 hosts and workloads give\n%v\nand 200 give\n%v", small, large)
	}
}

// alternativesOf turns a matcher such as state=~"a|b" into one for each value.
func alternativesOf(matcher string) (matchers []string) {
	name, values, isPattern := strings.Cut(matcher, "=~")
	if !isPattern {
		return []string{matcher}
	}
	for value := range strings.SplitSeq(strings.Trim(values, `"`), "|") {
		matchers = append(matchers, fmt.Sprintf("%s=%q", name, value))
	}
	return matchers
}

func TestAlertsAndDocsNameWhatAServerExposes(t *testing.T) {
	t.Parallel()
	c := adopt(t, must(localcluster.NewSecure(binary, t.TempDir(), 1))(t))
	c.startAll()
	must(c.api.PutTeam(c.ctx, api.Team{Name: "ml", Quota: api.Resources{"cpu": "1"}, MaxReplicas: new(1)}))(t) // a team's series need a team
	exposition := c.exposition(c.Servers[0])
	alerts, docs := string(must(os.ReadFile("../deploy/alerts.yaml"))(t)), string(must(os.ReadFile("../docs/monitoring.md"))(t))

	for _, use := range regexp.MustCompile(`\b(berth_\w+)(?:\{(.*?)\})?`).FindAllStringSubmatch(alerts+docs, -1) {
		if strings.HasPrefix(use[1], "berth_kube_") {
			continue // The bridge's own tests check these.
		}
		for label := range strings.SplitSeq(use[2], ", ") {
			for _, label := range alternativesOf(label) {
				if !regexp.MustCompile(`(?m)^(# TYPE )?` + use[1] + `\b.*` + regexp.QuoteMeta(label)).MatchString(exposition) {
					t.Errorf("no server exposes %s", use[0])
				}
			}
		}
	}
	for _, listed := range regexp.MustCompile(`# TYPE (berth_\w+)|alert: (\w+)`).FindAllStringSubmatch(exposition+alerts, -1) {
		if name := listed[1] + listed[2]; !strings.Contains(docs, "| `"+name+"` |") {
			t.Errorf("docs/monitoring.md does not list %s", name)
		}
	}
	expiry := parseSamples(t, exposition)["berth_certificate_expiry_timestamp_seconds"]
	if want := c.Security.PeerTLS.Certificates[0].Leaf.NotAfter; !time.Unix(int64(expiry), 0).Equal(want) {
		t.Errorf("the certificate runs out at %d, not %.0f", want.Unix(), expiry)
	}
}
