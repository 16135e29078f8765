package integration

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// awaitLearnt waits until each host's agent has exactly some servers on its disk.
func (c *cluster) awaitLearnt(hosts []string, servers ...*localcluster.Process) {
	c.t.Helper()
	var addresses []string
	for _, s := range servers {
		addresses = append(addresses, fmt.Sprintf("%q", s.Address))
	}
	want := `"members":[` + strings.Join(addresses, ",") + "]"
	for _, host := range hosts {
		c.await(func() error {
			if stored, err := os.ReadFile(filepath.Join(c.Dir, "agents", host, "servers.json")); !strings.Contains(string(stored), want) {
				return fmt.Errorf("%s has %s, not %s (%w)", host, stored, want, err)
			}
			return nil
		})
	}
}

func TestReplacingEveryServerStrandsNoAgent(t *testing.T) {
	t.Parallel()
	flags, hosts := []string{"--host-suspect-after", "4s", "--host-lost-after", "1h"}, []string{"hooked", "plain"}
	c := startCluster(t, 3, flags...)
	hook, hooked := c.startRecorder("hooked", "")
	plain := c.startAgent("plain")
	c.awaitLearnt(hosts, c.Servers...)
	for i := range 3 {
		added := c.startNewServer(fmt.Sprint("s", i+4), append(flags, "--join", c.Servers[i+2].Address)...)
		c.awaitVoters(c.Servers[i:]...)
		check(t, c.api.SetServers([]string{added.Address}))
		must(c.api.RemovePeer(c.ctx, c.Servers[i].Name))(t)
		c.Servers[i].Kill()
		c.awaitLearnt(hosts, c.Servers[i+1:]...)
	}
	old, now := c.Servers[:3], c.Servers[3:]
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "each", PerHost: true}))(t)
	hook.awaitRun(0, "each active")

	// Another cluster takes a removed server's address, and that of a member which is down.
	hooked.Kill()
	plain.Kill()
	now[0].Kill()
	var strangers []*client.Client
	for _, address := range []string{old[0].Address, now[0].Address} {
		check(t, c.AddServer(fmt.Sprint("stranger", len(strangers)), address).Start())
		strangers = append(strangers, must(client.New(client.Config{Servers: []string{address}}))(t))
		c.await(func() error { _, err := strangers[len(strangers)-1].Hosts(c.ctx); return err })
	}
	check(t, c.api.SetServers([]string{now[1].Address, now[2].Address}))
	for _, agent := range []*localcluster.Process{hooked, plain} {
		agent.Args = append(agent.Args, "--label", "restarted=yes")
		check(t, agent.Start())
	}
	c.await(func() error {
		if back := must(c.api.Hosts(c.ctx, client.Selector("restarted")))(t).Items; len(back) != 2 {
			return fmt.Errorf("%d hosts are back", len(back))
		}
		return nil
	})
	for _, stranger := range strangers {
		if taken := must(stranger.Hosts(c.ctx))(t).Items; len(taken) > 0 {
			t.Errorf("another cluster has %s", taken[0].Name)
		}
	}
}

func TestAnAgentKeepsToItsProxyAndAsksForTheServersOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--host-suspect-after", "1s", "--host-lost-after", "1h")
	var beats, asked atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: c.Servers[0].Address})
		if strings.HasSuffix(r.In.URL.Path, "/heartbeat") {
			beats.Add(1)
		} else if r.In.URL.Path == "/v1/servers" {
			asked.Add(1)
		}
	}})
	defer proxy.Close()
	agent := c.Agent("h1")
	agent.Args[slices.Index(agent.Args, "--server")+1] = proxy.URL
	check(t, agent.Start())
	defer agent.Kill()
	c.awaitLog(agent, "keeping to --server")
	beatsThen, askedThen := beats.Load(), asked.Load()
	c.await(func() error {
		if n := beats.Load() - beatsThen; n < 5 {
			return fmt.Errorf("only %d more heartbeats came through the proxy", n)
		}
		return nil
	})
	if asked.Load() != askedThen || strings.Contains(agent.Log(), "using other servers") {
		t.Errorf("it asked %d more times, and logged:\n%s", asked.Load()-askedThen, agent.Log())
	}
}
