package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const firstLine = `{"revision":1,"events":[{"type":"placed"}]}` + "\n"

// inMemory is a transport that calls a handler, for tests that run on synctest's clock.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, r)
	return recorder.Result(), nil
}

func clientInMemory(t testing.TB, handle inMemory) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{HTTPClient: &http.Client{Transport: handle}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// collect returns a stream's revision numbers, and the error that ended it.
func collect(stream iter.Seq2[api.Revision, error]) (numbers []uint64, err error) {
	for revision, err := range stream {
		if err != nil {
			return numbers, err
		}
		numbers = append(numbers, revision.Revision)
	}
	return numbers, nil
}

func TestALineThatCannotBeDecodedEndsTheStreamWithAnError(t *testing.T) {
	for _, line := range []string{`<html>`, `{"revision":"two"}`, `{"revision":2,`, `{"revision":2,"events":{}}`, `null`, `{"code":"internal"}`} {
		synctest.Test(t, func(t *testing.T) {
			requests := 0
			c := clientInMemory(t, func(w http.ResponseWriter, r *http.Request) {
				requests++
				if !r.URL.Query().Has("after") {
					fmt.Fprint(w, firstLine)
				}
				fmt.Fprintln(w, line)
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			for _, stream := range []iter.Seq2[api.Revision, error]{c.Events(ctx), c.Watch(ctx), c.Watch(ctx, client.OneConnection())} {
				requests = 0
				if got, err := collect(stream); !slices.Equal(got, []uint64{1}) || !errors.Is(err, api.CodeInternal) || requests != 1 {
					t.Errorf("%s: got %v and %v, in %d requests", line, got, err, requests)
				}
			}
		})
	}
}

func TestAStreamThatBreaksInALineResumesAfterTheLastWholeOne(t *testing.T) {
	for name, end := range map[string]http.HandlerFunc{"reset": dies, "closed": func(http.ResponseWriter, *http.Request) {}} {
		c := clientOf(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("after") == "1" {
				fmt.Fprintln(w, `{"revision":2,"future":true,"events":[{"type":"from-the-future","team":{}}]}`)
				return
			}
			fmt.Fprint(w, firstLine+`{"revision":2,"eve`)
			w.(http.Flusher).Flush()
			end(w, r)
		})
		if got, err := collect(c.Events(t.Context())); !slices.Equal(got, []uint64{1, 2}) || err != nil {
			t.Errorf("%s: got %v and %v", name, got, err)
		}
	}
}

func TestReconnectingWithoutProgressBacksOff(t *testing.T) {
	for _, answer := range []string{"", `{"revision":1}` + "\n", `{"revis`} {
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int32 // the last one may still be running when Watch ends
			c := clientInMemory(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				fmt.Fprint(w, answer)
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if _, err := collect(c.Watch(ctx)); !errors.Is(err, context.DeadlineExceeded) || requests.Load() > 100 {
				t.Errorf("%q: %d requests in a minute, and then %v", answer, requests.Load(), err)
			}
		})
	}
}

func TestEventsGivesUpOnAStreamThatAlwaysBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clientInMemory(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"revis`) })
		ctx, cancel := context.WithTimeout(t.Context(), 2*client.DefaultTimeout)
		defer cancel()
		if _, err := collect(c.Events(ctx)); !errors.Is(err, api.CodeUnreachable) {
			t.Errorf("got %v", err)
		}
	})
}

// Whatever a server sends, a stream yields rising revisions that have events, and ends.
func FuzzEventStream(f *testing.F) {
	for _, seed := range []string{firstLine, firstLine + firstLine, "\n\n", `{"revision":3}` + "\n" + firstLine, `{"revision":2,"eve`, "null\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		c := clientInMemory(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		var last *api.Revision
		for revision, err := range c.Watch(t.Context(), client.OneConnection()) {
			if err == nil && (len(revision.Events) == 0 || last != nil && revision.Revision <= last.Revision) {
				t.Fatalf("%+v came after %+v", revision, last)
			}
			last = &revision
		}
	})
}
