package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

const (
	idleStreams, idleStreamsSmall = 10_000, 200
	// streamsLimit bounds the whole fault.
	streamsLimit = 3 * time.Minute
	// Meanwhile, /healthz and a small write are each tried again and again, with no retry to hide a failure.
	healthzLimit    = 2 * time.Second
	smallWriteLimit = 10 * time.Second
	pingPause       = 50 * time.Millisecond
	dialsAtOnce     = 64
)

// streaming lets one round at a time open the streams, since each takes a file descriptor.
var streaming sync.Mutex

// idleStreams opens a stream for each of many hosts, and places a replica on every one in a single request.
// It uses three servers of its own: the checks of the round compare every pair of placements at every revision.
func (t *trial) idleStreams(ctx context.Context) error {
	streaming.Lock()
	defer streaming.Unlock()
	ctx, cancel := context.WithTimeout(ctx, streamsLimit)
	defer cancel()
	dir, err := os.MkdirTemp(t.plan.dir, "streams-")
	if err != nil {
		return err
	}
	layOut, count := localcluster.New, idleStreams
	if t.plan.secure {
		layOut = localcluster.NewSecure
	}
	if t.plan.small {
		count = idleStreamsSmall
	}
	local, err := layOut(t.plan.binary, dir, 3)
	if err != nil {
		return err
	}
	defer local.Close()
	if err := local.Start(ctx); err != nil {
		return err
	}
	leader, _, err := local.Leader(ctx)
	if err != nil {
		return err
	}
	status, err := leader.Status(ctx)
	if err != nil {
		return err
	}
	direct := newDirectCaller(local.Security.Config(leader.Address))
	defer direct.http.CloseIdleConnections()
	defer direct.api.Close()
	err = direct.placeUnderStreams(ctx, count)
	t.caught = err == nil
	return errors.Join(err, t.wantLeading(ctx, leader, status.Term), crashesIn(local))
}

// directCaller calls one server: through the Go client, and in plain requests that are never retried.
type directCaller struct {
	api        *client.Client
	http       *http.Client
	url, token string
}

func newDirectCaller(config client.Config) *directCaller {
	scheme := "http://"
	if config.TLS != nil {
		scheme = "https://"
	}
	plain := &http.Client{Transport: &http.Transport{TLSClientConfig: config.TLS}}
	return &directCaller{api: newClient(config), http: plain, url: scheme + config.Servers[0], token: config.Token}
}

// send returns the body of a successful answer.
func (d *directCaller) send(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, d.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if d.token != "" {
		request.Header.Set("Authorization", "Bearer "+d.token)
	}
	response, err := d.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.Join(fmt.Errorf("%s %s: %s", method, path, response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// ping repeats a request, at least once, until done is closed. It fails if one is refused or late.
func (d *directCaller) ping(ctx context.Context, done <-chan struct{}, limit time.Duration, method, path string, body func() string) error {
	for {
		brief, cancel := context.WithTimeout(ctx, limit)
		answer, err := d.send(brief, method, path, body())
		if err == nil {
			_, err = io.Copy(io.Discard, answer)
			err = errors.Join(err, answer.Close())
		}
		cancel()
		if err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-time.After(pingPause):
		}
	}
}

func (d *directCaller) placeUnderStreams(ctx context.Context, count int) error {
	var hosts, workloads api.Apply
	for i := range count {
		name := "idle-" + strconv.Itoa(i)
		hosts.Hosts = append(hosts.Hosts, api.Host{Name: name, Agentless: true, Resources: slotsOf(1)})
		workloads.Workloads = append(workloads.Workloads, api.Workload{Name: name, Replicas: new(1), Resources: slotsOf(1)})
	}
	declared, err := d.api.Apply(ctx, hosts)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx) // which closes the streams
	defer hangUp()
	streams := make([]io.ReadCloser, count)
	var dialling errgroup.Group
	dialling.SetLimit(dialsAtOnce)
	for i, h := range hosts.Hosts {
		dialling.Go(func() (err error) {
			streams[i], err = d.send(ctx, http.MethodGet, fmt.Sprintf("/v1/events?follow=true&host=%s&after=%d", h.Name, declared.Revision), "")
			return err
		})
	}
	if err := dialling.Wait(); err != nil {
		return fmt.Errorf("open the streams: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, hangUp)()
	done := make(chan struct{})
	group.Go(func() error {
		return d.ping(ctx, done, healthzLimit, http.MethodGet, "/healthz", func() string { return "" })
	})
	group.Go(func() error {
		return d.ping(ctx, done, smallWriteLimit, http.MethodPut, "/v1/workloads/small", func() string {
			return fmt.Sprintf(`{"replicas": 0, "labels": {"value": %q}}`, rand.Text())
		})
	})
	group.Go(func() error {
		defer close(done)
		return d.applyAndRead(ctx, hosts, workloads, streams)
	})
	return group.Wait()
}

// applyAndRead places the workloads, and then changes every host. Each stream must show its own host's
// placement and then its own host's change, so nothing that it should not have can still be on its way.
func (d *directCaller) applyAndRead(ctx context.Context, hosts, workloads api.Apply, streams []io.ReadCloser) error {
	placed, err := d.api.Apply(ctx, workloads)
	if err != nil {
		return err
	}
	for i := range hosts.Hosts {
		hosts.Hosts[i].Labels = map[string]string{"read": "true"}
	}
	changed, err := d.api.Apply(ctx, hosts)
	if err != nil {
		return err
	}
	want := map[string][]api.Event{}
	for _, e := range slices.Concat(placed.Events, changed.Events) {
		switch e.Type {
		case api.EventPlaced:
			want[e.Placement.Host] = append(want[e.Placement.Host], e)
		case api.EventHostChanged:
			want[e.Host.Name] = append(want[e.Host.Name], e)
		}
	}
	for i, h := range hosts.Hosts {
		got, err := readUntil(streams[i], changed.Revision)
		if err != nil {
			return fmt.Errorf("the stream of %s: %w", h.Name, err)
		}
		if len(got) != 2 || !reflect.DeepEqual(got, want[h.Name]) {
			return fmt.Errorf("the stream of %s has %+v, want %+v", h.Name, got, want[h.Name])
		}
	}
	return nil
}

func readUntil(stream io.Reader, revision uint64) (events []api.Event, err error) {
	for lines := json.NewDecoder(stream); ; {
		var line api.Revision
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		events = append(events, line.Events...)
		if line.Revision >= revision {
			return events, nil
		}
	}
}
