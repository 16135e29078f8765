package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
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

func TestAWriteWithNoKeyWhoseAnswerIsLostIsUnknown(t *testing.T) {
	ctx := t.Context()
	for name, write := range map[string]func(*client.Client) error{
		"Register":  func(c *client.Client) error { _, err := c.Register(ctx, "h1", api.Report{}); return err },
		"Heartbeat": func(c *client.Client) error { _, err := c.Heartbeat(ctx, "h1", ""); return err },
		"Renew":     func(c *client.Client) error { _, err := c.Renew(ctx, "job"); return err },
		"empty key": func(c *client.Client) error { _, err := c.Cordon(ctx, "h1", client.Key("")); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := write(clientOf(t, time.Second, dies)); !errors.Is(err, api.CodeUnknown) {
				t.Errorf("with the answer lost: %#v", err)
			}
			nobody, _ := client.New(client.Config{Servers: []string{closedPort(t)}})
			if err := write(nobody); !errors.Is(err, api.CodeUnreachable) {
				t.Errorf("with nothing delivered: %#v", err)
			}
		})
	}
}

func TestAnAnswerThatCannotBeDecodedIsAnErrorAndIsNotAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		c := clientInMemory(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			fmt.Fprint(w, `{"revision":"seven"}`)
		})
		_, read := c.Hosts(t.Context())
		_, write := c.Cordon(t.Context(), "h1")
		_, restore := c.RestoreSnapshot(t.Context(), strings.NewReader("x"), 1)
		if !errors.Is(read, api.CodeInternal) || !errors.Is(write, api.CodeUnknown) || !errors.Is(restore, api.CodeUnknown) || requests != 3 {
			t.Errorf("in %d requests, got:\n%#v\n%#v\n%#v", requests, read, write, restore)
		}
	})
}

func TestAnAddressThatIsNotBerthIsPassedOver(t *testing.T) {
	website := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }
	if list, err := clientOf(t, time.Minute, website, succeeds).Hosts(t.Context()); err != nil || list.Revision != 7 {
		t.Errorf("got %+v, %v", list, err)
	}
}
