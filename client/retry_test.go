package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

// The ways a server can behave.
func succeeds(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"revision": 7}`) }
func freezes(_ http.ResponseWriter, r *http.Request)  { <-r.Context().Done() }
func dies(http.ResponseWriter, *http.Request)         { panic(http.ErrAbortHandler) }

func diesMidAnswer(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, `{"revis`)
	w.(http.Flusher).Flush()
	dies(w, r)
}

func refuses(status int, code api.Code) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "detail": "refused"}`, code)
	}
}

func TestAWriteIsRetriedUnderOneKeyAndItsFateIsToldTruly(t *testing.T) {
	noQuorum := refuses(503, api.CodeNoQuorum)
	for name, c := range map[string]struct {
		servers []http.HandlerFunc // nil is a closed port
		want    error
	}{
		"one is down":          {[]http.HandlerFunc{nil, succeeds}, nil},
		"one is frozen":        {[]http.HandlerFunc{freezes, succeeds}, nil},
		"one dies mid-answer":  {[]http.HandlerFunc{diesMidAnswer, succeeds}, nil},
		"one is cut off":       {[]http.HandlerFunc{noQuorum, refuses(429, api.CodeBusy), succeeds}, nil},
		"a refusal is final":   {[]http.HandlerFunc{refuses(409, api.CodeNoFit)}, api.CodeNoFit},
		"all are down":         {[]http.HandlerFunc{nil, nil}, api.CodeUnreachable},
		"there is no quorum":   {[]http.HandlerFunc{noQuorum, nil}, api.CodeNoQuorum},
		"one may have done it": {[]http.HandlerFunc{dies, noQuorum}, api.CodeUnknown},
		"the only one freezes": {[]http.HandlerFunc{freezes}, api.CodeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var keys sync.Map
			config := client.Config{Timeout: 4 * time.Second}
			for _, behave := range c.servers {
				if behave == nil {
					config.Servers = append(config.Servers, closedPort(t))
					continue
				}
				s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					keys.Store(r.Header.Get("Idempotency-Key"), true)
					_, _ = io.Copy(io.Discard, r.Body)
					behave(w, r)
				}))
				defer s.Close()
				config.Servers = append(config.Servers, s.URL)
			}
			berth, err := client.New(config)
			if err != nil {
				t.Fatal(err)
			}
			if result, err := berth.Place(t.Context(), api.Workload{}); !errors.Is(err, c.want) || err == nil && result.Revision != 7 {
				t.Errorf("got %+v, %v; want %v", result, err, c.want)
			}
			distinct := 0
			for key := range keys.Range {
				if distinct++; key == "" || distinct > 1 {
					t.Error("the attempts did not share one key")
				}
			}
		})
	}
}

func closedPort(t *testing.T) string {
	address, err := localcluster.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func TestABadAddressIsRefused(t *testing.T) {
	for _, address := range []string{"", "s1", "ftp://s1:7420", "s1:7420/v1", "user@s1:7420", "s1:port"} {
		if _, err := client.New(client.Config{Servers: []string{address}}); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}

func TestTheClientGoesStraightToALeaderThatItCanReach(t *testing.T) {
	var forwarded, direct atomic.Int32
	var cutOff atomic.Bool
	leader := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if direct.Add(1); cutOff.Load() {
			refuses(503, api.CodeNoQuorum)(w, r)
			return
		}
		succeeds(w, r)
	}))
	defer leader.Close()
	follower := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forwarded.Add(1)
		w.Header().Set("Berth-Leader", leader.Listener.Addr().String())
		succeeds(w, r)
	}))
	defer follower.Close()
	c, _ := client.New(client.Config{Servers: []string{follower.URL, leader.URL}})
	for i := range 20 {
		cutOff.Store(i >= 10)
		if _, err := c.Cordon(t.Context(), "h"); err != nil {
			t.Fatal(err)
		}
	}
	// A slow machine may add a hedged attempt or two.
	if direct.Load() < 2 || direct.Load() > 15 || forwarded.Load() < 11 {
		t.Errorf("%d requests went to the leader, and %d to the follower", direct.Load(), forwarded.Load())
	}
}

func TestTextThatIsNotUTF8IsRefusedRatherThanRewritten(t *testing.T) {
	c, _ := client.New(client.Config{Servers: []string{closedPort(t)}})
	if _, err := c.EditLabels(t.Context(), "h", map[string]string{"k": "\xff"}, nil); !errors.Is(err, api.CodeInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestTextThatIsNotUTF8IsRefusedByField(t *testing.T) {
	c, _ := client.New(client.Config{HTTPClient: &http.Client{Transport: http.NewFileTransport(http.Dir(t.TempDir()))}})
	_, err := c.Place(t.Context(), api.Workload{Labels: map[string]string{"team": "\xff"}})
	if p, _ := errors.AsType[*api.Problem](err); p == nil || p.Code != api.CodeInvalid || p.Field != "labels.team" {
		t.Fatalf("got %#v", err)
	}
}
