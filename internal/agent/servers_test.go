package agent_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
)

// network has a cluster, or nothing, at each address. It is guarded by the lock of own.
type network struct {
	own *cluster
	at  map[string]*cluster
	// beats has the address of each heartbeat.
	beats []string
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	n.own.mu.Lock()
	there := n.at[r.URL.Host]
	if strings.HasSuffix(r.URL.Path, "/heartbeat") {
		n.beats = append(n.beats, r.URL.Host)
	}
	n.own.mu.Unlock()
	if there == nil {
		return nil, os.ErrNotExist
	}
	return there.RoundTrip(r)
}

// newNetwork has an agent that is given some addresses, and a cluster whose only server is a:1.
func newNetwork(t *testing.T, given ...string) *network {
	n := &network{own: newCluster(listOf(""))}
	n.at = map[string]*cluster{"a:1": n.own, "b:1": n.own, "c:1": n.own}
	n.announce("a:1")
	connect := func(addresses ...string) (*client.Client, error) {
		return client.New(client.Config{Servers: addresses, HTTPClient: &http.Client{Transport: n}})
	}
	n.own.agent = func(a *agent.Agent) {
		var err error
		if a.Client, err = connect(given...); err != nil {
			t.Fatal(err)
		}
		a.Servers, _ = agent.OpenServerList(n.own.dir, "h1", given, "", func(address string) (*client.Client, error) { return connect(address) })
	}
	return n
}

func (n *network) announce(members ...string) {
	n.own.answers["heartbeat"] = fmt.Sprintf(`{"interval":"2s","format":2,"serversTag":"%s"}`, members)
	n.own.answers["servers"] = fmt.Sprintf(`{"cluster":"c1","addresses":["%s"],"tag":"%s"}`, strings.Join(members, `","`), members)
}

// wantBeatsAt lets the agent settle, and compares where its heartbeats then go.
func (n *network) wantBeatsAt(want string) {
	n.own.t.Helper()
	time.Sleep(3 * time.Minute)
	n.own.locked(func() { n.beats = nil })
	aMinute()
	n.own.locked(func() {
		if got := slices.Compact(n.beats); !slices.Equal(got, []string{want}) {
			n.own.t.Errorf("heartbeats went to %v, not %s:\n%s", got, want, &n.own.log)
		}
	})
}

func TestLearntServersAreAskedForOnceAndOutlastARestart(t *testing.T) {
	n := newNetwork(t, "http://a:1/")
	n.own.withAgent(t, func() {
		n.own.locked(func() { n.announce("b:1") })
		n.wantBeatsAt("b:1")
		n.own.stop()
		delete(n.at, "a:1")
		n.own.start()
		n.wantBeatsAt("b:1")
		n.own.locked(func() {
			if asked := len(n.own.requests["servers"]); asked != 2 {
				t.Errorf("two lists of servers took %d requests", asked)
			}
			n.at = map[string]*cluster{"a:1": n.own} // as after a recovery
			n.announce("a:1")
		})
		n.wantBeatsAt("a:1")
	})
}

func TestAnotherClusterAtAMembersAddressIsAvoidedUntilTheMemberIsBack(t *testing.T) {
	for _, hasHook := range []bool{true, false} {
		n, other := newNetwork(t, "a:1"), newCluster(`{"cluster":"c2","items":[]}`)
		other.answers["heartbeat"] = `{"code":"not-found"}`
		withServers := n.own.agent
		n.own.agent = func(a *agent.Agent) {
			if withServers(a); !hasHook {
				a.Runner = nil
			}
		}
		n.announce("a:1", "b:1")
		n.own.withAgent(t, func() {
			n.own.locked(func() { n.at["a:1"] = other })
			n.wantBeatsAt("b:1")
			other.locked(func() {
				if len(other.requests["register"]) > 0 {
					t.Error("the agent registered with the other cluster")
				}
			})
			n.own.locked(func() { n.at["a:1"] = n.own })
			n.wantBeatsAt("a:1")
		})
	}
}

func TestServersOnDiskAreDroppedIfDamagedOrMeantForOtherFlags(t *testing.T) {
	for _, content := range []string{
		`{"given":`,
		`{"given":["a:1"],"cluster":"c1","members":["no port"],"direct":["a:1"]}`,
		`{"given":["c:1"],"cluster":"c1","tag":"[a:1]","members":["b:1"],"direct":["c:1"]}`,
	} {
		n := newNetwork(t, "a:1")
		n.own.withAgent(t, func() {
			n.own.stop()
			if err := os.WriteFile(filepath.Join(n.own.dir, "h1", "servers.json"), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			n.own.start()
			n.wantBeatsAt("a:1")
		})
	}
}
