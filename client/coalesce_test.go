package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// patient keeps a call from being hedged on a busy machine.
var patient = client.HedgeAfter(time.Minute)

// busyClient returns a client that has two writes under way until the test ends, so that the next are coalesced.
func busyClient(t *testing.T, serve http.HandlerFunc) *client.Client {
	var arrived, ended sync.WaitGroup
	arrived.Add(2)
	c := clientOf(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/hosts/slow/cordon" {
			serve(w, r)
			return
		}
		arrived.Done()
		<-t.Context().Done()
	})
	for range 2 {
		ended.Go(func() { _, _ = c.Cordon(t.Context(), "slow", patient) })
	}
	t.Cleanup(ended.Wait)
	arrived.Wait()
	return c
}

func TestCoalescedCallsKeepTheirKeysConditionsAndErrors(t *testing.T) {
	c := busyClient(t, func(w http.ResponseWriter, r *http.Request) {
		var batch api.Batch
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil || r.URL.Path != "/v1/batch" {
			t.Errorf("%s: %v", r.URL, err)
		}
		var answer api.BatchResult
		for _, each := range batch.Requests {
			n := *each.IfMatch
			if got, want := fmt.Sprintf("%s %s %s %s", each.Method, each.Path, each.Key, each.Body), fmt.Sprintf(`PATCH /v1/workloads/w%d?force=true key-%[1]d {"replicas":%[1]d}`, n); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			response := api.BatchResponse{Status: 200, Body: fmt.Appendf(nil, `{"revision":%d}`, n)}
			if n%2 == 1 {
				response = api.BatchResponse{Status: 409, Body: fmt.Appendf(nil, `{"code":"no-fit","detail":"%d"}`, n)}
			}
			answer.Responses = append(answer.Responses, response)
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
	var calls sync.WaitGroup
	for n := range 300 {
		calls.Go(func() {
			result, err := c.Scale(t.Context(), fmt.Sprint("w", n), n, client.Key(fmt.Sprint("key-", n)), client.IfMatch(uint64(n)), client.Force(), patient)
			if n%2 == 0 && (err != nil || result.Revision != uint64(n)) || n%2 == 1 && (!errors.Is(err, api.CodeNoFit) || err.Error() != fmt.Sprint(n)) {
				t.Errorf("call %d got %+v, %v", n, result, err)
			}
		})
	}
	calls.Wait()
}

func TestACallWhoseBatchFailsGoesOnAloneUnderItsKey(t *testing.T) {
	for name, c := range map[string]struct {
		batch       http.HandlerFunc
		wantBatches int32
	}{
		"an old server":         {refuses(404, api.CodeNotFound), 1},
		"a proxy that bars it":  {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) }, 1},
		"a server that dies":    {diesMidAnswer, 1},
		"an answer of no items": {succeeds, 1},
		"a busy server":         {refuses(429, api.CodeBusy), 2},
	} {
		t.Run(name, func(t *testing.T) {
			var batches atomic.Int32
			berth := busyClient(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"key":"mine"`) {
					batches.Add(1)
					c.batch(w, r)
				} else if r.Header.Get("Idempotency-Key") == "mine" {
					succeeds(w, r)
				}
			})
			for range 2 {
				if result, err := berth.Cordon(t.Context(), "h1", client.Key("mine"), patient); err != nil || result.Revision != 7 {
					t.Errorf("got %+v, %v", result, err)
				}
			}
			if batches.Load() != c.wantBatches {
				t.Errorf("%d batches were sent, want %d", batches.Load(), c.wantBatches)
			}
		})
	}
}

func TestACoalescedCallEndsWithItsOwnContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	c := busyClient(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		freezes(w, r)
		close(hungUp)
	})
	if _, err := c.Cordon(ctx, "h1", patient); !errors.Is(err, api.CodeUnknown) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-hungUp
}

func TestCallsOneAfterAnotherAreNeverCoalesced(t *testing.T) {
	c := clientOf(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/batch" {
			t.Error("an idle client sent a batch")
		}
		succeeds(w, r)
	})
	for range 10 {
		if _, err := c.Cordon(t.Context(), "h1", patient); err != nil {
			t.Fatal(err)
		}
	}
}
