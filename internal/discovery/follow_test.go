package discovery

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/server"
)

// beforeRequest is a transport that calls itself with each request's path.
type beforeRequest func(path string)

func (b beforeRequest) RoundTrip(request *http.Request) (*http.Response, error) {
	if b != nil {
		b(request.URL.Path)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func clientOf(t *testing.T, address string, before beforeRequest) *client.Client {
	return must(client.New(client.Config{Servers: []string{address}, HTTPClient: &http.Client{Transport: before}}))(t)
}

func startCluster(t *testing.T) (address string, cluster *client.Client) {
	s := must(server.New(server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), HostSuspectAfter: time.Hour, HostLostAfter: time.Hour}))(t)
	runUntilCleanup(t, s.Run)
	cluster = clientOf(t, s.Addr(), nil)
	must(cluster.Hosts(t.Context()))(t)
	return s.Addr(), cluster
}

func TestListsOfDifferentRevisionsAreBroughtTogether(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	address, cluster := startCluster(t)
	change := sync.OnceFunc(func() {
		_, hostErr := cluster.DeclareHost(ctx, api.Host{Name: "h1", Agentless: true, Address: "10.0.0.1"})
		_, workloadErr := cluster.PutWorkload(ctx, api.Workload{Name: "web"})
		_, reportErr := cluster.Report(ctx, []api.HealthReport{{ID: 1, Health: api.HealthReady}})
		if err := errors.Join(hostErr, workloadErr, reportErr); err != nil {
			t.Error(err)
		}
	})
	f := follower{client: clientOf(t, address, func(path string) {
		if path == "/v1/placements" { // the hosts and the workloads have been listed
			change()
		}
	})}
	wantAnswers(t, must(f.list(ctx))(t), map[string]string{"A web.berth.": "NOERROR 10.0.0.1"})
}

// expectedServices works out the SRV answers from a list of placements, with no index.
func expectedServices(placements []api.Placement, workload string) map[string]string {
	found := map[string][]string{"http": nil, "80": nil}
	for _, p := range placements {
		if p.Workload != workload || p.Address == "" {
			continue
		}
		address := netip.MustParseAddr(p.Address)
		found["http"] = append(found["http"], fmt.Sprintf("%s:%d", address, p.AutoPorts["http"]))
		if len(p.Ports) > 0 {
			found["80"] = append(found["80"], fmt.Sprintf("%s:80", address))
		}
	}
	want := map[string]string{}
	for service, endpoints := range found {
		slices.Sort(endpoints)
		want["SRV _"+service+"._tcp."+workload+".berth."] = strings.Join(endpoints, " ")
	}
	return want
}

func TestEventsAloneKeepTheAnswersTrue(t *testing.T) {
	t.Parallel()
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	address, cluster := startCluster(t)
	var lists atomic.Int32
	f := follower{logger: hclog.NewNullLogger(), client: clientOf(t, address, func(path string) {
		if path == "/v1/placements" {
			lists.Add(1)
		}
	})}
	runUntilCleanup(t, func(ctx context.Context) error { f.run(ctx); return nil })
	reach := func(revision uint64) {
		if err := localcluster.Await(ctx, func() error {
			if z := f.zone.Load(); z != nil {
				z.mu.RLock()
				defer z.mu.RUnlock()
				if z.revision >= revision {
					return nil
				}
			}
			return fmt.Errorf("the zone has not reached revision %d", revision)
		}); err != nil {
			t.Fatal(err)
		}
	}
	reach(0)
	listsAtStart, answered, workloads := lists.Load(), 0, []string{"web", "api.shop"}
	for step := range 300 {
		// Some of these are refused, which changes nothing.
		number, workload := random.IntN(4), workloads[random.IntN(2)]
		host, placements := fmt.Sprint("h", number), must(cluster.Placements(ctx))(t).Items
		switch choice := random.IntN(20); {
		case choice < 3:
			addresses := []string{"", fmt.Sprint("10.0.0.", number), fmt.Sprint("10.0.1.", number), fmt.Sprint("fd00::1:", number)}
			_, _ = cluster.DeclareHost(ctx, api.Host{Name: host, Agentless: true, Address: addresses[random.IntN(4)]})
		case choice < 6:
			w := api.Workload{Name: workload, Replicas: new(1 + random.IntN(4)), AutoPorts: []string{"http"}, Ports: []api.Port{"80"}[:random.IntN(2)]}
			if random.IntN(3) > 0 {
				w.Update, w.StopTimeout = &api.Update{Order: "start-first"}, []string{"", "1h"}[random.IntN(2)]
			}
			_, _ = cluster.PutWorkload(ctx, w)
		case choice == 6:
			_, _ = cluster.DeleteHost(ctx, host, client.Force())
		case choice == 7:
			_, _ = cluster.DeleteWorkload(ctx, workload)
		case len(placements) == 0:
		case choice < 10:
			_, _ = cluster.Move(ctx, placements[random.IntN(len(placements))].ID, "")
		default:
			var reports []api.HealthReport
			for id := range placements[len(placements)-1].ID + 1 {
				health := api.HealthStopped
				if slices.ContainsFunc(placements, func(p api.Placement) bool { return p.ID == id }) {
					health = []api.Health{api.HealthReady, api.HealthReady, api.HealthReady, api.HealthReady, api.HealthUnready}[random.IntN(5)]
				}
				reports = append(reports, api.HealthReport{ID: id, Health: health})
			}
			must(cluster.Report(ctx, reports[1:]))(t)
		}
		list := must(cluster.Placements(ctx, client.Serving()))(t)
		reach(list.Revision)
		for _, workload := range workloads {
			for text, want := range expectedServices(list.Items, workload) {
				answer := respond(f.zone.Load(), question(text), false)
				// A timer may have made a revision since the list.
				if _, got, _ := strings.Cut(summary(answer), " "); got != want && must(cluster.Hosts(ctx))(t).Revision == list.Revision {
					t.Fatalf("step %d: %s: got %q, want %q", step, text, got, want)
				}
				answered += len(answer.Answer)
			}
		}
	}
	if answered < 200 || lists.Load() != listsAtStart {
		t.Errorf("%d records were compared, and there were %d more lists", answered, lists.Load()-listsAtStart)
	}

	for _, workload := range workloads {
		_, _ = cluster.DeleteWorkload(ctx, workload)
	}
	for number := range 4 {
		_, _ = cluster.DeleteHost(ctx, fmt.Sprint("h", number), client.Force())
	}
	reach(must(cluster.Hosts(ctx))(t).Revision)
	if z := f.zone.Load(); len(z.hosts)+len(z.replicas)+len(z.records)+len(z.spellings) > 0 || len(z.descendants) != 1 {
		t.Errorf("an empty cluster leaves %+v", z)
	}
}
