package watch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

const keepAliveEvery = 5 * time.Second

var errBehind = errors.New("the watcher has fallen behind the revisions that are kept")

// Stream sends one watcher the revisions that its filter matches: in order, once each, and as one line
// of JSON each. It belongs to one goroutine, and holds nothing between calls.
type Stream struct {
	hub      *Hub
	filter   view.Filter
	reader   view.Reader
	position uint64 // all that concerns the watcher up to this revision has been sent
	out      output
	lines    int // how many it has sent
}

// Stream returns a Stream that starts after a revision.
func (h *Hub) Stream(conn Conn, reader view.Reader, filter view.Filter, after uint64) *Stream {
	return &Stream{hub: h, reader: reader, filter: filter, position: after, out: output{conn: conn, turns: h.turns}}
}

// CatchUp sends what a state has after the stream's position. After an error the stream is over.
func (s *Stream) CatchUp(ctx context.Context, st *state.State) error {
	err := s.sendThrough(ctx, st)
	return cmp.Or(err, s.out.conn.Flush())
}

func (s *Stream) sendThrough(ctx context.Context, st *state.State) error {
	if s.position < st.Horizon() {
		return errBehind
	}
	for s.position < st.Revision {
		if err := s.sendBlock(ctx, st); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) sendBlock(ctx context.Context, st *state.State) (err error) {
	defer func() { err = cmp.Or(err, s.out.endTurn()) }()
	if err := s.out.takeTurn(ctx); err != nil {
		return err
	}
	s.hub.useHistory(st)
	numbers, through := s.hub.history.search(st, s.filter, s.position)
	for _, number := range numbers {
		// A watcher that trickles would otherwise keep an old state in memory for as long as it liked.
		if newest, _ := s.hub.committed.State(); st.Revision < newest.Horizon() {
			return errBehind
		}
		if err := s.sendRevision(ctx, st.Kept(number)); err != nil {
			return err
		}
	}
	s.position = through
	return nil
}

// sendRevision encodes one event at a time, so that a stream's memory does not grow with a revision.
func (s *Stream) sendRevision(ctx context.Context, kept *state.Revision) error {
	if err := s.out.takeTurn(ctx); err != nil {
		return err
	}
	r, begun := s.hub.history.prepare(kept), false
	for i := range r.find(s.filter) {
		event, err := r.encode(i, s.reader)
		if err != nil {
			return err
		}
		if begun {
			s.out.buffer.WriteByte(',')
		} else if err := beginLine(s.out.buffer, r.events.Header()); err != nil {
			return err
		}
		begun = true
		if err := s.out.add(ctx, event); err != nil {
			return err
		}
	}
	if begun {
		s.out.buffer.WriteString("]}\n")
		s.lines++
	}
	if r.isShared() {
		return s.out.endTurn() // searching it may have taken a while
	}
	return nil
}

// beginLine writes a revision up to its first event.
func beginLine(to *bytes.Buffer, header api.Revision) error {
	data, err := json.Marshal(&header, encoding)
	if err == nil {
		to.Write(bytes.TrimSuffix(data, []byte("}")))
		to.WriteString(`,"events":[`)
	}
	return err
}

// Conditions say for how long a Stream follows.
type Conditions struct {
	// Check is called each time that the stream wakes, before it sends anything. The stream ends
	// unless ok is true, and wakes when recheck closes.
	Check func() (recheck <-chan struct{}, ok bool)
	// Token names the watcher's token, if it has one. An event about that token wakes the stream.
	Token string
	// Stop ends the stream between two lines.
	Stop <-chan struct{}
}

// Follow sends revisions as they are committed, and the position reached whenever it has been quiet
// for a while. It returns when ctx or the conditions end it, when a write fails, or when the watcher
// falls behind the revisions that are kept.
func (s *Stream) Follow(ctx context.Context, while Conditions) {
	self := &subscriber{filter: s.filter, token: while.Token, wake: make(chan struct{}, 1)}
	next := backlog{state: s.hub.subscribe(self)}
	defer s.hub.unsubscribe(self)
	quiet := time.NewTicker(keepAliveEvery)
	defer quiet.Stop()
	for keepAliveDue := false; ; next = s.hub.take(self) {
		recheck, ok := while.Check()
		if !ok {
			return
		}
		before := s.lines
		s.position = max(s.position, next.after)
		err := s.sendThrough(ctx, next.state)
		if err == nil && keepAliveDue && s.lines == before {
			err = s.sendKeepAlive()
		}
		if s.lines > before {
			err = cmp.Or(err, s.out.conn.Flush())
			quiet.Reset(keepAliveEvery)
		}
		if err != nil {
			return
		}
		keepAliveDue = false
		select {
		case <-self.wake:
		case <-recheck:
		case <-quiet.C:
			keepAliveDue = true
		case <-while.Stop:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *Stream) sendKeepAlive() error {
	line, err := json.Marshal(&api.Revision{Revision: s.position}, encoding)
	if err == nil {
		_, err = s.out.conn.Write(append(line, '\n'))
		s.lines++
	}
	return err
}
