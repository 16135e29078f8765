package integration

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// haproxyFront has no retries, and the manual's back end has no health checks, so HAProxy hides no failure.
const haproxyFront = `
defaults
    mode http
    retries 0
    timeout connect 20s
    timeout client 20s
    timeout server 20s
frontend front
    bind %s
    default_backend web
`

// releasedWorkload takes an update, a directory, and a command. Until the directory has a file named open, only the
// first process to start gets as far as its command, which holds a rollout midway.
const releasedWorkload = `
kind: Workload
name: web
replicas: 3
autoPorts: [http]
handover: 2m
stopTimeout: 30s
%s
data:
  command: [sh, -c, 'mkdir "$0/first" || until test -e "$0/open"; do sleep 0.05; done; exec "$@"', %q, %q, %s, $PLACEMENT_ID]
  ready: http://$ADDRESS:$PORT_HTTP/
  stopDelay: 4s
`

// site is three servers and three hosts that run web behind HAProxy, under steady requests.
type site struct {
	*cluster
	visitors *visitors
}

func startSite(t *testing.T, update string) *site {
	haproxy, hook := needProgram(t, "haproxy"), example(t, "hook")
	s := &site{cluster: startCluster(t, 3, patientLiveness...)}
	front := must(localcluster.FreeAddress())(t)
	s.startHosts(hook, netip.MustParseAddrPort(front).Port())
	// DNS follows the leader, so that the leader's death breaks its event stream too.
	leader, others := s.leader()
	resolver := s.DNS(must(localcluster.FreeAddress())(t))
	resolver.Args = []string{"dns", "--listen", resolver.Address, "--server", leader.Address + "," + others[0].Address + "," + others[1].Address}
	check(t, resolver.Start())
	backend := manualsExample(t, "docs/discovery.md", "server-template", "127.0.0.1:8600", resolver.Address)
	s.startProxy(haproxy, fmt.Sprintf(haproxyFront, front)+backend, "-db", "-f")

	first, open := s.version(update, "v1")
	open()
	s.berth("apply", "-f", first)
	s.awaitSettled()
	s.await(func() error { _, err := fetch(front); return err })
	s.visitors = startVisitors(t, front)
	s.awaitAnswersFrom("v1")
	return s
}

// startHosts gives the hosts loopback addresses that no other test has, since every cluster gives out the same ports.
func (s *site) startHosts(hook string, unique uint16) {
	var cleanups sync.WaitGroup
	s.t.Cleanup(cleanups.Wait)
	for i := range 3 {
		name := fmt.Sprint("h", i+1)
		dir, address := filepath.Join(s.Dir, name), fmt.Sprintf("127.%d.%d.%d", unique>>8, unique&0xff, i+1)
		agent := s.startAgent(name, "--address", address, "--exec", fmt.Sprintf("'%s' '%s'", hook, dir))
		s.t.Cleanup(func() {
			agent.Kill()
			stopAll := exec.Command(hook, dir)
			stopAll.Stdin = strings.NewReader(`{"items":[]}`)
			cleanups.Go(func() {
				if output, err := stopAll.CombinedOutput(); err != nil {
					s.t.Errorf("stop the processes of %s: %v\n%s", name, err, output)
				}
			})
		})
	}
}

// version writes a file for web, whose replicas answer with their arguments and their placement's id. Until open is
// called, only one of them starts.
func (s *site) version(update, arguments string) (file string, open func()) {
	dir := must(os.MkdirTemp(s.Dir, "version"))(s.t)
	file = filepath.Join(dir, "web.yaml")
	check(s.t, os.WriteFile(file, fmt.Appendf(nil, releasedWorkload, update, dir, example(s.t, "hello"), arguments), 0o600))
	return file, func() { check(s.t, os.WriteFile(filepath.Join(dir, "open"), nil, 0o600)) }
}

func (s *site) awaitSettled() {
	s.t.Helper()
	s.await(func() error {
		w, err := s.api.Workload(s.ctx, "web")
		if err == nil && (len(s.placements(client.Serving())) != 3 || len(w.Status.Stopping) > 0) {
			err = fmt.Errorf("web has not settled: %+v", w.Status)
		}
		return err
	})
}

// awaitAnswersFrom waits until the old processes have gone, and requests reach the three placements and nothing else.
func (s *site) awaitAnswersFrom(version string) {
	s.t.Helper()
	s.awaitSettled()
	var want []string
	for _, p := range s.placements() {
		want = append(want, fmt.Sprint(version, " ", p.ID))
	}
	slices.Sort(want)
	s.await(func() error {
		if got := s.visitors.latest(); !slices.Equal(got, want) {
			return fmt.Errorf("the latest answers are %q, not %q", got, want)
		}
		return nil
	})
}

// visitors make requests until the test ends.
type visitors struct {
	mu       sync.Mutex
	answers  []string
	failures []error
}

func startVisitors(t *testing.T, address string) *visitors {
	v := new(visitors)
	var callers sync.WaitGroup
	t.Cleanup(callers.Wait)
	for range 2 {
		callers.Go(func() {
			for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
				answer, err := fetch(address)
				v.mu.Lock()
				if err != nil {
					v.failures = append(v.failures, fmt.Errorf("%s: %w", time.Now().UTC().Format(time.StampMilli), err))
				} else {
					v.answers = append(v.answers, answer)
				}
				v.mu.Unlock()
			}
		})
	}
	return v
}

func (v *visitors) results() (answers []string, failures []error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.answers), slices.Clone(v.failures)
}

// latest returns the different answers among the last 30, in order.
func (v *visitors) latest() []string {
	answers, _ := v.results()
	return slices.Compact(slices.Sorted(slices.Values(answers[max(0, len(answers)-30):])))
}

// startRelease applies version 2, and returns once one replica of it takes requests.
func (s *site) startRelease(update string) (letItFinish func()) {
	s.t.Helper()
	file, open := s.version(update, "v2")
	s.berth("apply", "-f", file)
	s.await(func() error {
		if !slices.ContainsFunc(s.visitors.latest(), func(answer string) bool { return strings.HasPrefix(answer, "v2 ") }) {
			return errors.New("no request has reached version 2")
		}
		return nil
	})
	return open
}

func TestNoRequestFailsThroughReleasesAFailoverAndADrain(t *testing.T) {
	t.Parallel()
	const update = "update: {order: start-first}"
	s := startSite(t, update)

	letItFinish := s.startRelease(update)
	if rollout := must(s.api.Workload(s.ctx, "web"))(t).Status.Rollout; rollout.State != api.RolloutRolling {
		t.Fatalf("the rollout is not midway: %+v", rollout)
	}
	leader, _ := s.leader()
	leader.Kill()
	letItFinish()
	s.berth("wait", "web")
	s.awaitAnswersFrom("v2")

	// The bad version listens, so a request that reached it would get its 500.
	bad, open := s.version("update: {order: start-first, timeout: 5s}", "-status=500, v3")
	open()
	if out := s.run("apply", "-f", bad, "--wait"); out.code != 1 {
		t.Fatalf("applying a bad version: %+v", out)
	}
	if rollout := must(s.api.Workload(s.ctx, "web"))(t).Status.Rollout; rollout.State != api.RolloutRolledBack {
		t.Fatalf("the bad version was not rolled back: %+v", rollout)
	}
	s.awaitAnswersFrom("v2")

	drained := s.placements()[0].Host
	s.berth("drain", drained, "--wait")
	if left := s.placements(client.OnHost(drained)); len(left) > 0 {
		t.Errorf("%s still has %+v", drained, left)
	}
	s.awaitAnswersFrom("v2")

	answers, failures := s.visitors.results()
	if t.Logf("%d requests succeeded", len(answers)); len(failures) > 0 {
		t.Errorf("%d requests failed:\n%v", len(failures), errors.Join(failures[:min(len(failures), 20)]...))
	}
	s.audit()
}

// This is also what shows that the test above can fail.
func TestWithoutUpdateAReleaseFailsRequests(t *testing.T) {
	t.Parallel()
	s := startSite(t, "")
	s.startRelease("")()
	s.awaitAnswersFrom("v2")
	answers, failures := s.visitors.results()
	if t.Logf("%d requests succeeded, and %d failed", len(answers), len(failures)); len(failures) == 0 {
		t.Error("no request failed")
	}
}
