package forward

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
)

// follower is a server that always takes another for the leader.
type follower struct{ *httptest.Server }

func followerOf(t *testing.T, handler http.HandlerFunc) (*Forwarder, cluster.Member) {
	f := follower{httptest.NewServer(handler)}
	t.Cleanup(f.Close)
	member, _, _ := f.Leader()
	return New(f), member
}

func (follower) ID() string { return "c1" }

func (f follower) Leader() (cluster.Member, bool, context.Context) {
	return cluster.Member{ID: "s2", Address: f.Listener.Addr().String()}, false, context.Background()
}

func TestGivingUpSaysWhetherAWriteMayBeDone(t *testing.T) {
	f, _ := followerOf(t, http.NotFound)
	for _, c := range []struct {
		first    error
		readOnly bool
		want     api.Code
	}{
		{leader.ErrNotDone, false, api.CodeNoQuorum},
		{leader.ErrUnknown, false, api.CodeUnknown},
		{leader.ErrUnknown, true, api.CodeNoQuorum},
	} {
		synctest.Test(t, func(t *testing.T) {
			next := c.first
			err := f.Do(t.Context(), Request{ReadOnly: c.readOnly, Remote: func(context.Context, cluster.Member) (err error) {
				err, next = next, leader.ErrNotDone
				return err
			}})
			if !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}

func TestWriteResentByTheTransportIsNotCalledUndone(t *testing.T) {
	var requests atomic.Int32
	f, deposed := followerOf(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler) // it took the write, and the connection broke
		}
		w.WriteHeader(http.StatusMisdirectedRequest)
	})
	for _, want := range []error{leader.ErrNotDone, leader.ErrUnknown} {
		_, err := f.send(t.Context(), deposed, http.MethodPost, "/v1/placements", http.Header{"Idempotency-Key": {"k"}}, strings.NewReader("{}"))
		if !errors.Is(err, want) {
			t.Fatalf("after %d requests: got %q, want %q", requests.Load(), err, want)
		}
	}
}

func TestRelayPassesPreferencesAndNoOtherHeader(t *testing.T) {
	f, to := followerOf(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Preference-Applied", strings.Join(r.Header.Values("Prefer"), ", ")+r.Header.Get("Cookie"))
	})
	r := httptest.NewRequest(http.MethodPost, "/v1/workloads/web/renew", nil)
	r.Header = http.Header{"Prefer": {"wait=1", "return=minimal"}, "Cookie": {"a=b"}}
	answer, err := f.Relay(t.Context(), to, r, nil)
	if err != nil || answer.Header.Get("Preference-Applied") != "wait=1, return=minimal" {
		t.Errorf("got %+v, %v", answer, err)
	}
}
