package connection

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/background"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/terminal"
)

// diagnoseEvery is how often a command that is kept waiting asks whether there is a leader.
const diagnoseEvery = 500 * time.Millisecond

// waitObserver watches a client's requests, so that the progress line can say what a slow one is waiting for.
type waitObserver struct {
	progress         *terminal.Progress
	servers          string
	busy, leaderless atomic.Bool

	mu       sync.Mutex
	inFlight int
	retrying bool   // the last attempt failed, so the client is pausing before another
	end      func() // of the task that is shown, or nil
}

func (w *waitObserver) describe() string {
	switch {
	case w.leaderless.Load():
		return "waiting for a leader, which takes a majority of the servers"
	case w.busy.Load():
		return "waiting for a busy server"
	}
	return "waiting for " + w.servers + " to answer"
}

// observe is the middleware that counts requests, and notes how the latest ended.
func (w *waitObserver) observe(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	w.update(func() { w.inFlight++ })
	response, err := next.RoundTrip(request)
	w.update(func() {
		w.inFlight--
		if request.Context().Err() != nil {
			return // another server answered first, or the call is over
		}
		w.busy.Store(err == nil && response.StatusCode == http.StatusTooManyRequests)
		w.retrying = err != nil || w.busy.Load() || response.StatusCode == http.StatusServiceUnavailable
	})
	return response, err
}

func (w *waitObserver) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	switch waits := w.inFlight > 0 || w.retrying; {
	case waits && w.end == nil:
		w.end = w.progress.Follow(w.describe)
	case !waits && w.end != nil:
		w.end()
		w.end = nil
		w.leaderless.Store(false)
	}
}

// diagnose asks whether there is a leader, since a server that holds a request until there is one does not say so.
func (w *waitObserver) diagnose(ctx context.Context, unobserved *client.Client) {
	w.mu.Lock()
	waits := w.end != nil
	w.mu.Unlock()
	if waits {
		status, err := unobserved.Status(ctx)
		w.leaderless.Store(err == nil && !status.Quorum)
	}
}

// ObservedClient returns a client whose waits show as progress, until done is called.
func (c *Flags) ObservedClient(progress *terminal.Progress) (observed *client.Client, done func(), err error) {
	plain, err := c.Client()
	if err != nil || progress == nil {
		return plain, func() { plain.Close() }, err
	}
	w := &waitObserver{progress: progress, servers: render.CommaList(c.servers)}
	if observed, err = c.clientThrough(w.observe); err != nil {
		return nil, nil, err
	}
	stop := background.Repeat(c.cmd.Context(), diagnoseEvery, func(ctx context.Context) { w.diagnose(ctx, plain) })
	return observed, func() {
		stop()
		w.update(func() { w.retrying = false })
		plain.Close()
		observed.Close()
	}, nil
}
