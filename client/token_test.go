package client_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func TestTokenNeverCrossesANetworkInTheClear(t *testing.T) {
	for _, c := range []struct {
		address string
		tls     *tls.Config
		allowed bool
	}{
		{"s1.example.com:7420", nil, false},
		{"http://192.0.2.1:7420", &tls.Config{}, false},
		{"s1.example.com:7420", &tls.Config{}, true},
		{"https://s1.example.com", nil, true},
		{"[::1]:7420", nil, true},
	} {
		if _, err := client.New(client.Config{Servers: []string{c.address}, Token: "t", TLS: c.tls}); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestWriteThatTLSTurnedAwayIsSurelyNotDone(t *testing.T) {
	t.Parallel()
	s := httptest.NewUnstartedServer(http.NotFoundHandler())
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	c, _ := client.New(client.Config{Servers: []string{s.Listener.Addr().String()}, Timeout: time.Minute})
	if _, err := c.Cordon(t.Context(), "h1"); !errors.Is(err, api.CodeUnreachable) || !strings.Contains(err.Error(), "speaks TLS") {
		t.Errorf("got %v", err)
	}
}
