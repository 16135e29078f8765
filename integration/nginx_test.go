package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// startNginx runs nginx with its default settings, apart from where it keeps its files.
func (c *cluster) startNginx(program, site string) {
	settings := "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		settings += kind + "_temp_path nginx-temp; "
	}
	c.startProxy(program, settings+site+"}", "-p", c.Dir, "-e", "stderr", "-c")
}

func TestCallersWorkThroughNginxAsTheManualSays(t *testing.T) {
	t.Parallel()
	nginx, c := needProgram(t, "nginx"), adopt(t, must(localcluster.NewSecure(binary, t.TempDir(), 3))(t))
	c.startAll()
	front, files := must(localcluster.FreeAddress())(t), c.Security.Files
	c.startNginx(nginx, manualsExample(t, "docs/deployment.md", "upstream berth", "listen 443", "listen "+front,
		"10.0.0.1:7420", c.Servers[0].Address, "10.0.0.2:7420", c.Servers[1].Address, "10.0.0.3:7420", c.Servers[2].Address,
		"/etc/nginx/berth.crt", files.Cert, "/etc/nginx/berth.key", files.Key, "/etc/nginx/berth-ca.crt", files.CA))
	c.useThrough(front)

	// nginx takes turns, so followers forward some of these.
	plain := &http.Client{Transport: &http.Transport{TLSClientConfig: c.Security.TLS, DisableKeepAlives: true}}
	for range c.Servers {
		request := must(http.NewRequestWithContext(c.ctx, http.MethodPut, "https://"+front+"/v1/workloads/web", strings.NewReader("{}")))(t)
		request.Header = http.Header{"Authorization": {"Bearer " + c.Security.AdminToken}, "If-None-Match": {"*"}}
		response, err := plain.Do(request)
		check(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusPreconditionFailed {
			t.Errorf("a write that was only to create got %s", response.Status)
		}
	}
}

func TestCallersWorkThroughNginxWithNoSettings(t *testing.T) {
	t.Parallel()
	nginx, c := needProgram(t, "nginx"), startCluster(t, 1)
	front := must(localcluster.FreeAddress())(t)
	c.startNginx(nginx, fmt.Sprintf("server { listen %s; location / { proxy_pass http://%s; } }", front, c.Servers[0].Address))
	c.useThrough(front)
}

// useThrough has the Go client, an agent and the command line roll out the workload web, knowing only a proxy's address.
func (c *cluster) useThrough(proxy string) {
	t, proxied := c.t, must(client.New(c.Security.Config(proxy)))(c.t)
	defer proxied.Close()
	c.await(func() error { _, err := proxied.Hosts(c.ctx); return err })
	list := filepath.Join(c.Dir, "list.json")
	c.startAgent("h1", "--server", proxy, "--exec", fmt.Sprintf("cat >'%s'", list))

	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	defer cancel()
	first := must(proxied.PutWorkload(ctx, api.Workload{Name: "web", Data: []byte(`"one"`)}, client.IfMatch(0)))(t)
	// Each line is awaited before the next is caused, so a buffer that holds one back never fills.
	seen := errors.New("the stream ended before the change came")
	for revision, err := range proxied.Watch(ctx, client.After(first.Revision-1), client.OfWorkload("web"), client.OneConnection()) {
		check(t, err)
		if revision.Revision == first.Revision {
			must(proxied.PutWorkload(ctx, api.Workload{Name: "web", Data: []byte(`"two"`)}))(t)
		} else if len(revision.Events) > 0 && revision.Events[0].Workload != nil && string(revision.Events[0].Workload.Data) == `"two"` {
			seen = nil
			break
		}
	}
	check(t, seen)
	c.await(func() error {
		if given, _ := os.ReadFile(list); !strings.Contains(string(given), `"two"`) {
			return fmt.Errorf("the hook was given %s", given)
		}
		return nil
	})

	backup := filepath.Join(c.Dir, "backup")
	c.berth("scale", "web", "2", "--server", proxy)
	c.berth("snapshot", "save", backup, "--server", proxy)
	c.berth("snapshot", "inspect", backup)
	wantText(t, c.berth("events", "--server", proxy), "web/1 placed on h1")
}
