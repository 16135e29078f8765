package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

const (
	// silenceLimit is two missed keep-alive lines, after which the server is taken to be frozen.
	silenceLimit = 12 * time.Second
	// maxReconnectPause is the longest wait between connections that bring nothing new.
	maxReconnectPause = 2 * time.Second
	// maxLineBytes is far above the largest revision, and stops a stream with no line ends from filling memory.
	maxLineBytes = 1 << 30
)

var errLineTooLong = errors.New("it is longer than 1 GiB")

// Events yields the kept revisions up to the present, and then ends. An error is the last item. Like
// Watch it takes [After], [Selector], [OnHost], [OfWorkload] and [OfTeam], and skips a revision with no event
// that they pick. It resumes a stream that breaks, and gives up after the Config's Timeout with no progress.
func (c *Client) Events(ctx context.Context, options ...Option) iter.Seq2[api.Revision, error] {
	return c.stream(ctx, options, false)
}

// Watch yields each revision once and in order, until ctx ends. Once it has connected it resumes by
// itself after any outage. An error is the last item: after api.CodeGone, list again and watch
// [After] the list's revision. A line that cannot be decoded is api.CodeInternal.
func (c *Client) Watch(ctx context.Context, options ...Option) iter.Seq2[api.Revision, error] {
	return c.stream(ctx, options, true)
}

// watcher is one call of Events or Watch, over as many connections as it takes.
type watcher struct {
	client  *Client
	options []Option
	follow  bool
	yield   func(api.Revision, error) bool

	position  *uint64 // the latest revision received, which the next connection starts after
	connected bool    // some connection has been answered
	finished  bool    // the stream is complete, or the caller wants no more
}

func (c *Client) stream(ctx context.Context, options []Option, follow bool) iter.Seq2[api.Revision, error] {
	return func(yield func(api.Revision, error) bool) {
		w := watcher{client: c, options: options, follow: follow, yield: yield}
		if err := w.run(ctx); err != nil {
			yield(api.Revision{}, err)
		}
	}
}

// run reconnects until the stream is finished or fails. It backs off while connections bring nothing new.
func (w *watcher) run(ctx context.Context) error {
	failures, lastProgress := 0, time.Now()
	for {
		before, began := w.position, time.Now()
		err := w.connect(ctx)
		if w.position != before {
			lastProgress = time.Now()
		}
		// A quiet stream brings nothing new either, so one that lasted is no failure.
		if w.position != before || err == nil && time.Since(began) > maxReconnectPause {
			failures = 0
		}
		switch {
		case w.finished:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && (!isOutage(err) || !w.follow || !w.connected):
			return err
		case !w.follow && time.Since(lastProgress) > w.client.timeout:
			return &api.Problem{Code: api.CodeUnreachable, Detail: "the event stream keeps breaking off before its end"}
		}
		sleep(ctx, backoff(failures, maxReconnectPause))
		failures++
	}
}

// connect reads one stream to its end. A connection that breaks is no error, since the next one resumes. A
// line that cannot be decoded is one, since every server would send it again.
func (w *watcher) connect(ctx context.Context) error {
	r := newRequest(http.MethodGet, "/v1/events", w.options)
	if w.follow {
		r.query.Set("follow", "true")
	}
	if w.position != nil {
		After(*w.position)(r)
	}
	r.stallLimit = silenceLimit
	var badLine error
	err := w.client.exchange(ctx, r, func(body io.Reader) error {
		w.connected = true
		badLine = w.read(bufio.NewReader(body))
		return nil // run decides whether to ask again, and from where
	})
	switch {
	case badLine != nil:
		return &api.Problem{Code: api.CodeInternal, Detail: fmt.Sprintf("a line of the event stream cannot be decoded: %v", badLine)}
	case err == nil && r.oneConnection:
		w.finished = true
	}
	return err
}

// read yields the revisions of one connection. It returns an error only for a whole line that is wrong.
func (w *watcher) read(body *bufio.Reader) error {
	for !w.finished {
		line, readErr := readLine(body)
		if errors.Is(readErr, errLineTooLong) {
			return readErr
		}
		if len(bytes.TrimSpace(line)) > 0 {
			revision, err := decodeRevision(line)
			if err != nil && readErr != nil {
				return nil //nolint:nilerr // The connection broke in the middle of this line.
			} else if err != nil {
				return err
			}
			w.deliver(revision)
		}
		if readErr != nil {
			w.finished = w.finished || !w.follow && errors.Is(readErr, io.EOF)
			break
		}
	}
	return nil
}

// deliver yields a revision that is new and has events. A line without events only moves the position.
func (w *watcher) deliver(revision api.Revision) {
	if w.position != nil && revision.Revision <= *w.position {
		return
	}
	w.position = new(revision.Revision)
	if len(revision.Events) > 0 {
		w.finished = !w.yield(revision, nil)
	}
}

// readLine is ReadBytes, with a bound.
func readLine(from *bufio.Reader) (line []byte, err error) {
	for len(line) <= maxLineBytes {
		part, err := from.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return nil, errLineTooLong
}

func decodeRevision(line []byte) (api.Revision, error) {
	var decoded struct {
		api.Revision
		// Number hides the embedded field, to tell a line without a revision from revision 0.
		Number *uint64 `json:"revision"`
	}
	if err := json.Unmarshal(line, &decoded); err != nil {
		return api.Revision{}, err
	}
	if decoded.Number == nil {
		return api.Revision{}, errors.New("it has no revision")
	}
	decoded.Revision.Revision = *decoded.Number
	return decoded.Revision, nil
}
