package httpapi

import (
	"bufio"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

const keepAliveEvery = 5 * time.Second

// events streams revisions. Each watcher reads the published states at its own pace, so a slow one
// holds up nobody; once it falls behind what is kept, its stream ends and its next request gets 410.
func (a *API) events(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	s := eventStream{out: bufio.NewWriterSize(c, streamBufferBytes), call: c, committed: a.committed, position: st.Horizon()}
	if c.after != nil {
		s.position = *c.after
	}
	if s.position < st.Horizon() || s.position > st.Revision && !c.stale {
		return problem.New(api.CodeGone, "only the events after revisions %d to %d are kept; list again, and watch from the list's revision", st.Horizon(), st.Revision)
	}
	c.begin(http.StatusOK, streamType)
	if _, ok := s.catchUp(st); ok && c.follow {
		a.follow(&s)
	} else if !ok && !c.follow {
		panic(http.ErrAbortHandler) // the caller must not take some of the events for all of them
	}
	return nil
}

type eventStream struct {
	call      *call
	committed *state.Published
	out       *bufio.Writer
	position  uint64
}

func (a *API) follow(s *eventStream) {
	quiet := time.NewTicker(keepAliveEvery)
	defer quiet.Stop()
	for {
		st, superseded := a.committed.State()
		if a.checkToken(s.call, st) != nil {
			return // its caller learns why when it asks again
		}
		sent, ok := s.catchUp(st)
		// Without a leader this server may be cut off, and silence would pass for "nothing happened".
		member, _, tenure := a.cluster.Leader()
		if !ok || member.ID == "" {
			return
		}
		if sent {
			quiet.Reset(keepAliveEvery)
		}
		select {
		case <-superseded:
		case <-tenure.Done():
		case <-quiet.C:
			if !s.send(api.Revision{Revision: s.position}) || !s.flush() {
				return
			}
		case <-s.call.r.Context().Done():
			return
		case <-a.streams.Done():
			return
		}
	}
}

// catchUp sends what a state has after the stream's position, and reports whether it can go on.
func (s *eventStream) catchUp(st *state.State) (sent, ok bool) {
	if s.position < st.Horizon() {
		return false, false
	}
	for r := range st.RevisionsAfter(s.position) {
		// A watcher that trickles would otherwise keep an old state in memory for as long as it liked.
		if newest, _ := s.committed.State(); st.Revision < newest.Horizon() {
			s.flush() // the stream ends either way, but on a whole line
			return sent, false
		}
		if line := view.Revision(r, s.call.filter); len(line.Events) > 0 {
			if sent = true; !s.send(line) {
				return sent, false
			}
		}
		s.position = r.Number
	}
	return sent, s.flush()
}

func (s *eventStream) send(line api.Revision) bool {
	return json.MarshalWrite(s.out, &line, encoding) == nil && s.out.WriteByte('\n') == nil
}

func (s *eventStream) flush() bool {
	return s.out.Flush() == nil && http.NewResponseController(s.call.w).Flush() == nil
}
