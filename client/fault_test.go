package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func clientOf(t *testing.T, timeout time.Duration, servers ...http.HandlerFunc) *client.Client {
	t.Helper()
	config := client.Config{Timeout: timeout}
	for _, handler := range servers {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		config.Servers = append(config.Servers, server.URL)
	}
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestServerThatFreezesMidAnswerIsLeft(t *testing.T) {
	var asked atomic.Int32
	freezeOnce := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"revision":7,"items":[`)
		if asked.Add(1) > 1 {
			_, _ = io.WriteString(w, `]}`)
			return
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	list, err := clientOf(t, 10*time.Second, freezeOnce, freezeOnce).Hosts(t.Context())
	if err != nil || list.Revision != 7 {
		t.Fatalf("got %+v, %v; want the other server's list", list, err)
	}
}

// When a reused connection dies, net/http sends a request with an idempotency key again by itself.
func TestWriteResentByTheTransportIsNotCalledUndone(t *testing.T) {
	var writes atomic.Int32
	c := clientOf(t, 5*time.Second, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, `{}`)
		case writes.Add(1) == 1:
			panic(http.ErrAbortHandler) // it took the write, and the connection broke
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, `{"code":"no-quorum"}`)
		}
	})
	if _, err := c.Status(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Cordon(t.Context(), "h1"); !errors.Is(err, api.CodeUnknown) {
		t.Fatalf("got %#v; want unknown, since the first copy may take effect", err)
	}
}
