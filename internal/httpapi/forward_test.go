package httpapi

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
)

// follower returns an API that can forward and nothing else.
func follower(t *testing.T) *API {
	t.Helper()
	c, err := cluster.Open(cluster.Config{Name: "s1", Address: "127.0.0.1:1", DataDir: t.TempDir(), Revision: func() uint64 { return 0 }, Logger: hclog.NewNullLogger()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		if err := c.Run(ended, nil); err != nil {
			t.Error(err)
		}
	})
	return &API{cluster: c}
}

func TestWriteResentByTheTransportIsNotCalledUndone(t *testing.T) {
	var requests atomic.Int32
	deposed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler) // it took the write, and the connection broke
		}
		w.WriteHeader(http.StatusMisdirectedRequest)
	}))
	defer deposed.Close()
	a, to := follower(t), cluster.Member{Address: deposed.Listener.Addr().String()}
	for _, want := range []error{leader.ErrNotDone, leader.ErrUnknown} {
		_, err := a.sendTo(t.Context(), to, http.MethodPost, "/v1/placements", http.Header{keyHeader: {"k"}}, strings.NewReader("{}"))
		if !errors.Is(err, want) {
			t.Fatalf("after %d requests: got %q, want %q", requests.Load(), err, want)
		}
	}
}
