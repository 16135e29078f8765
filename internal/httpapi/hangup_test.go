package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine/enginetest"
)

// hangingUp is a caller that goes once it has the first piece of an answer.
type hangingUp struct {
	*httptest.ResponseRecorder
	hangUp context.CancelFunc
}

func (w hangingUp) Write(p []byte) (int, error) {
	w.hangUp()
	return w.ResponseRecorder.Write(p)
}

// aborts reports whether a handler breaks the connection, so that no part passes for a whole answer.
func aborts(serve func()) (aborted bool) {
	defer func() {
		err, _ := recover().(error)
		aborted = errors.Is(err, http.ErrAbortHandler)
	}()
	serve()
	return false
}

func TestAReadStopsWhenItsCallerHangsUp(t *testing.T) {
	l := enginetest.New(t)
	for i := range 1000 {
		l.Do(fmt.Sprintf("declare h%d {agentless: true}", i))
		l.Do(fmt.Sprintf("put w%d", i))
	}
	l.Commit()
	a := New(new(cluster.Cluster), nil, l.FSM.Published, nil, Access{}, hclog.NewNullLogger())
	get := func(ctx context.Context, w http.ResponseWriter, path string) bool {
		return aborts(func() { a.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path+"?stale=true", nil)) })
	}
	for _, path := range strings.Fields("/v1/hosts /v1/workloads /v1/placements /v1/events") {
		ctx, hangUp := context.WithCancel(t.Context())
		w := hangingUp{httptest.NewRecorder(), hangUp}
		if !get(ctx, w, path) || w.Body.Len() > 2*listBufferBytes {
			t.Errorf("%s went on for %d bytes", path, w.Body.Len())
		}
	}
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	for _, path := range strings.Fields("/v1/hosts/h1 /v1/workloads/w1 /v1/workloads/w1/explain /v1/audit /v1/tokens /v1/snapshot") {
		if w := httptest.NewRecorder(); !get(gone, w, path) || w.Body.Len() > 0 {
			t.Errorf("%s answered a caller that had gone with %d bytes", path, w.Body.Len())
		}
	}
	// Simple health checkers close their half of the connection as soon as they have asked.
	w := httptest.NewRecorder()
	a.ServeHTTP(w, httptest.NewRequestWithContext(gone, http.MethodGet, "/healthz", nil))
	if w.Code != http.StatusOK || w.Body.Len() == 0 {
		t.Errorf("/healthz answered %d %q", w.Code, w.Body)
	}
}
