package httpapi_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// running is a cluster of one, in this process.
type running struct {
	t       testing.TB
	address string
	admin   *client.Client
}

// start runs a server until the test ends, with TLS and tokens unless security is nil.
func start(t testing.TB, security *localcluster.Security, adjust ...func(*server.Config)) *running {
	config := server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Advertise: "berth.test:1", HostSuspectAfter: time.Hour, HostLostAfter: time.Hour}
	if security != nil {
		config.TLSCA, config.TLSCert, config.TLSKey = security.CA, security.Cert, security.Key
		config.FirstTokenHash = fmt.Sprintf("%x", secret.Hash(security.AdminToken))
	}
	for _, f := range adjust {
		f(&config)
	}
	s := must(server.New(config))
	r := &running{t, s.Addr(), must(client.New(security.Config(s.Addr())))}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	t.Cleanup(func() {
		r.admin.Close()
		if stop(); <-stopped != nil {
			t.Error("the server failed")
		}
	})
	must(r.admin.Hosts(t.Context()))
	return r
}

// caller makes requests one way, with no retry.
type caller struct {
	*running
	base, token string
	transport   *http.Transport
}

func (r *running) caller(config *tls.Config, token string) *caller {
	c := &caller{r, "https://" + r.address, token, &http.Transport{TLSClientConfig: config}}
	if config == nil {
		c.base = "http://" + r.address
	}
	r.t.Cleanup(c.transport.CloseIdleConnections)
	return c
}

func (r *running) token(name string, role api.TokenRole, host string) string {
	return must(r.admin.CreateToken(r.t.Context(), api.NewToken{Name: name, Role: role, Host: host})).Secret
}

// send takes "METHOD PATH", and headers in pairs.
func (c *caller) send(route, body string, headers ...string) (status int, answer string) {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.base+path, strings.NewReader(body)))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized && response.Header.Get("WWW-Authenticate") == "" {
		c.t.Errorf("%s: a 401 does not say how to authenticate", route)
	}
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (c *caller) want(status int, route, body string, headers ...string) {
	c.t.Helper()
	if got, answer := c.send(route, body, headers...); got != status {
		c.t.Errorf("%s %.80s %q: got %d, want %d: %.300s", route, body, headers, got, status, answer)
	}
}
