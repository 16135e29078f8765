package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/api"
)

func TestKeepAliveAsksForTheTTLAloneAndRenewDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var preferences []string
		c := clientInMemory(t, func(w http.ResponseWriter, r *http.Request) {
			preferences = append(preferences, r.Header.Get("Prefer"))
			fmt.Fprint(w, `{"workload":{"name":"job","ttl":"30s"}}`)
		})
		if _, err := c.Renew(t.Context(), "job"); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		err := c.KeepAlive(ctx, "job")
		if !errors.Is(err, context.DeadlineExceeded) || !slices.Equal(preferences, []string{"", "return=minimal", "return=minimal"}) {
			t.Errorf("sent %q, and got %v", preferences, err)
		}
	})
}

func TestKeepAliveRidesThroughAnswersThatAreLostOrUnreadable(t *testing.T) {
	for _, answer := range []string{`{"work`, `<html>`} {
		synctest.Test(t, func(t *testing.T) {
			began, requests := time.Now(), 0
			c := clientInMemory(t, func(w http.ResponseWriter, r *http.Request) {
				requests++
				if time.Since(began) > time.Minute {
					refuses(http.StatusNotFound, api.CodeNotFound)(w, r)
					return
				}
				fmt.Fprint(w, answer)
			})
			if err := c.KeepAlive(t.Context(), "job"); !errors.Is(err, api.CodeNotFound) || requests > 250 {
				t.Errorf("%s: %d requests in a minute, and then %v", answer, requests, err)
			}
		})
	}
}

func TestKeepAliveFailsOnAnAnswerWithNoTTL(t *testing.T) {
	for _, answer := range []string{`{"workload":{"ttl":"0s"}}`, `{"workload":{}}`, `{}`} {
		ctx, cancel := context.WithCancel(t.Context())
		requests := 0
		c := clientInMemory(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			if requests > 1 {
				cancel()
			}
			fmt.Fprint(w, answer)
		})
		if err := c.KeepAlive(ctx, "job"); !strings.Contains(err.Error(), "ttl") {
			t.Errorf("%s: got %v", answer, err)
		}
		cancel()
	}
}
