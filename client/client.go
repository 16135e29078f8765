// Package client is the Go client for Berth.
//
// Give it every server's address. It tries another when one is down or slow, under the same
// idempotency key, so while a majority is alive a call sees a short delay, no error, and no double
// effect.
//
// A refusal is an [*api.Problem]. Test for its kind with errors.Is and an [api.Code]:
//
//	if errors.Is(err, api.CodeNoFit) { ... }
//
// After [api.CodeUnknown] a write may or may not have happened. To find out, give it a [Key] and
// repeat it.
package client

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/api"
)

// DefaultTimeout is how long a call keeps trying, unless its Config or its context says otherwise.
const DefaultTimeout = 30 * time.Second

// Config says how to reach a cluster. The zero Config reaches one server on api.DefaultAddress.
type Config struct {
	// Servers are addresses such as "10.0.0.1:7420" or "http://s1.example.com:7420".
	Servers []string
	// Timeout bounds each call, with all its retries.
	Timeout time.Duration
	// HTTPClient, if set, carries the requests. It should have no timeout of its own.
	HTTPClient *http.Client
}

// Client is safe for concurrent use.
type Client struct {
	servers []string // base URLs
	timeout time.Duration
	http    *http.Client

	// preferred is the server to ask first, and reached whether any has ever answered.
	preferred atomic.Int32
	reached   atomic.Bool
	// failedAt is when, in Unix nanoseconds, each server was last asked first and did not answer.
	failedAt []atomic.Int64
}

// New checks a Config and returns a Client. It does not connect.
func New(config Config) (*Client, error) {
	c := &Client{timeout: cmp.Or(config.Timeout, DefaultTimeout), http: config.HTTPClient}
	if c.http == nil {
		c.http = &http.Client{Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		}}
	}
	if len(config.Servers) == 0 {
		config.Servers = []string{api.DefaultAddress}
	}
	for _, address := range config.Servers {
		base, err := baseURL(strings.TrimSpace(address))
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, base)
	}
	c.failedAt = make([]atomic.Int64, len(c.servers))
	return c, nil
}

// shunFor is how long a leader that this client could not reach is left to the other servers.
const shunFor = 30 * time.Second

// prefer chooses the server to ask first next time: the leader, which saves a hop, or else the one
// that answered.
func (c *Client) prefer(answered attempt, askedFirst int) {
	next := answered.server
	if next != askedFirst {
		c.failedAt[askedFirst].Store(time.Now().UnixNano())
	}
	for i := 0; answered.leader != "" && i < len(c.servers); i++ {
		if strings.HasSuffix(c.servers[i], "//"+answered.leader) && time.Since(time.Unix(0, c.failedAt[i].Load())) > shunFor {
			next = i
		}
	}
	c.preferred.Store(int32(next))
}

func baseURL(address string) (string, error) {
	base := strings.TrimSuffix(address, "/")
	hasScheme := strings.Contains(base, "://")
	if !hasScheme {
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || base != u.Scheme+"://"+u.Host || !hasScheme && u.Port() == "" {
		return "", fmt.Errorf("the server address %q must be HOST:PORT, as in %s", address, api.DefaultAddress)
	}
	return base, nil
}

// Close releases idle connections. The Client can still be used.
func (c *Client) Close() { c.http.CloseIdleConnections() }
