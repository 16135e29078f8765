package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

// silenceLimit is two missed keep-alive lines, after which the server is taken to be frozen.
const silenceLimit = 12 * time.Second

// Events yields the kept revisions up to the present, and then ends. An error is the last item. Like
// Watch it takes [After], [Selector], [OnHost] and [OfWorkload], and skips a revision with no event
// that they pick.
func (c *Client) Events(ctx context.Context, options ...Option) iter.Seq2[api.Revision, error] {
	return c.stream(ctx, options, false)
}

// Watch yields each revision once and in order, until ctx ends. Once it has connected it resumes by
// itself after any outage. An error is the last item: after api.CodeGone, list again and watch
// [After] the list's revision.
func (c *Client) Watch(ctx context.Context, options ...Option) iter.Seq2[api.Revision, error] {
	return c.stream(ctx, options, true)
}

type watcher struct {
	client    *Client
	options   []Option
	follow    bool
	yield     func(api.Revision, error) bool
	position  *uint64
	connected bool
	finished  bool
}

func (c *Client) stream(ctx context.Context, options []Option, follow bool) iter.Seq2[api.Revision, error] {
	return func(yield func(api.Revision, error) bool) {
		w := watcher{client: c, options: options, follow: follow, yield: yield}
		for {
			err := w.connect(ctx)
			switch {
			case w.finished:
				return
			case ctx.Err() != nil:
				yield(api.Revision{}, ctx.Err())
				return
			case err != nil && (!isOutage(err) || !follow || !w.connected):
				yield(api.Revision{}, err)
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(firstPause):
			}
		}
	}
}

// connect reads one stream to its end. A stream that breaks is no error: the next one resumes.
func (w *watcher) connect(ctx context.Context) error {
	r := newRequest(http.MethodGet, "/v1/events", w.options)
	if w.follow {
		r.query.Set("follow", "true")
	}
	if w.position != nil {
		After(*w.position)(r)
	}
	r.stallLimit = silenceLimit
	return w.client.exchange(ctx, r, func(body io.Reader) error {
		w.connected = true
		for lines := json.NewDecoder(body); !w.finished; {
			var line api.Revision
			if err := lines.Decode(&line); err != nil {
				w.finished = !w.follow && errors.Is(err, io.EOF)
				break
			}
			w.position = &line.Revision
			w.finished = len(line.Events) > 0 && !w.yield(line, nil)
		}
		w.finished = w.finished || r.oneConnection
		return nil
	})
}
