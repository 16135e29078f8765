package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// dialRaw sends some text to a server, and leaves the connection open.
func (c *cluster) dialRaw(to *localcluster.Process, text string) net.Conn {
	c.t.Helper()
	conn := must(net.Dial("tcp", to.Address))(c.t)
	c.t.Cleanup(func() { conn.Close() })
	must(conn.Write([]byte(text)))(c.t)
	return conn
}

// stallRequests sends only the start of each request's body, so the server holds it in flight. More
// are sent until a probe is refused, since a probe can take the place of one that was on its way.
func (c *cluster) stallRequests(to *localcluster.Process, count, sent, size int, probe string) (release func()) {
	c.t.Helper()
	var conns []net.Conn
	c.await(func() error {
		for ; count > 0; count-- {
			conns = append(conns, c.dialRaw(to, fmt.Sprintf("POST /v1/apply HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%*s", size, sent, "")))
		}
		count = 1
		return c.isBusy(to, "PUT", "/v1/hosts/probe", probe)
	})
	return func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
}

func (c *cluster) isBusy(s *localcluster.Process, method, path, body string) error {
	request := must(http.NewRequestWithContext(c.ctx, method, "http://"+s.Address+path, strings.NewReader(body)))(c.t)
	response, err := http.DefaultClient.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" {
		return fmt.Errorf("%s %s on %s: %s, with Retry-After %q", method, path, s.Name, response.Status, response.Header.Get("Retry-After"))
	}
	return nil
}

func TestOverloadIsRefusedAndStarvesNeitherHeartbeatsNorRaft(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, patientLiveness...)
	must(c.api.Register(c.ctx, "h1", api.Report{}))(t)
	leader, followers := c.leader()
	wantServed := func(s *localcluster.Process, method, path, body string) {
		t.Helper()
		if status, answer, err := send(c.ctx, s, method, path, body); status/100 != 2 {
			t.Errorf("%s %s on %s: %d %s %v", method, path, s.Name, status, answer, err)
		}
	}

	large := "{}" + strings.Repeat(" ", 100<<10)
	release := c.stallRequests(followers[0], 2, 20<<10, 32<<20, large)
	wantServed(followers[0], "PUT", "/v1/hosts/small", "{}")
	release()
	c.await(func() error {
		if c.isBusy(followers[0], "PUT", "/v1/hosts/large", large) == nil {
			return errors.New("the room of requests that have gone is still taken")
		}
		return nil
	})

	release = c.stallRequests(leader, 2048, 1, 2, "{}")
	for _, s := range c.Servers {
		check(t, c.isBusy(s, "PUT", "/v1/hosts/refused", "{}"))
		if s == leader {
			check(t, c.isBusy(s, "GET", "/v1/hosts", ""))
		} else { // a follower does the work of a read itself
			wantServed(s, "GET", "/v1/hosts", "")
		}
		wantServed(s, "POST", "/v1/hosts/h1/heartbeat", "")
		wantServed(s, "GET", "/v1/status", "")
		wantServed(s, "GET", "/readyz", "")
	}
	must(c.api.TransferLeadership(c.ctx, followers[0].Name))(t)
	wantServed(followers[0], "PUT", "/v1/hosts/committed", "{}")
	release()
	if _, err := c.api.Host(c.ctx, "refused"); !errors.Is(err, api.CodeNotFound) {
		t.Errorf("a refused write took effect: %v", err)
	}
	c.audit()
}

func TestSlowWatcherIsDroppedAndSlowsNoOne(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	slow := c.dialRaw(c.Servers[0], "GET /v1/events?follow=true&after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
	check(t, slow.(*net.TCPConn).SetReadBuffer(256<<10))
	response, err := http.ReadResponse(bufio.NewReader(slow), nil)
	check(t, err)
	defer response.Body.Close()

	// Each revision is over 1 MiB, so together they outrun both the sockets' buffers and what is kept.
	const revisions = 40
	written := uint64(0)
	write := func() {
		workloads := make([]string, 20)
		for i := range workloads {
			workloads[i] = fmt.Sprintf(`{"name": "w%d", "replicas": 0, "data": "%d%s"}`, i, written, strings.Repeat("x", 60000))
		}
		if status, answer, err := send(c.ctx, c.Servers[0], "POST", "/v1/apply", `{"workloads": [`+strings.Join(workloads, ",")+`]}`); status != http.StatusOK {
			t.Fatalf("apply: %d %.200s %v", status, answer, err)
		}
		written++
	}
	write()
	for revision, err := range c.api.Watch(c.ctx, client.After(0), client.OfWorkload("w0")) {
		if check(t, err); revision.Revision != written {
			t.Fatalf("the other watcher got revision %d, not %d", revision.Revision, written)
		}
		if written == revisions {
			break
		}
		write()
	}

	var seen uint64
	for lines := json.NewDecoder(response.Body); ; {
		var line api.Revision
		if lines.Decode(&line) != nil {
			break
		}
		if line.Revision > seen+1 || line.Revision == revisions {
			t.Fatalf("the slow watcher got revision %d after %d", line.Revision, seen)
		}
		seen = line.Revision
	}
	if status, answer, err := send(c.ctx, c.Servers[0], "GET", fmt.Sprintf("/v1/events?after=%d", seen), ""); status != http.StatusGone {
		t.Errorf("resuming after revision %d: %d %.200s %v", seen, status, answer, err)
	}
}
