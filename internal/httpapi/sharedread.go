package httpapi

import (
	"context"
	"sync"
	"time"

	"github.com/berth/berth/internal/httpapi/forward"
)

// sharedReadEvery bounds the log entries that callers without a good token can cause.
const sharedReadEvery = 50 * time.Millisecond

// sharedReads lets any number of calls bring this server up to date with one read.
type sharedReads struct {
	mu        sync.Mutex
	next      *sharedRead // one that has not begun, and so will cover every call that waits for it
	lastBegan time.Time
}

type sharedRead struct {
	done chan struct{}
	err  error
}

// awaitSharedRead returns once this server has every write that was acknowledged before the call.
func (a *API) awaitSharedRead(ctx context.Context) error {
	read := a.sharedReads.join(func() error {
		_, err := a.awaitWrites(a.streams, "", false)
		return err
	})
	select {
	case <-read.done:
		return read.err
	case <-ctx.Done():
		return forward.NoQuorum()
	}
}

func (s *sharedReads) join(read func() error) *sharedRead {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		next := &sharedRead{done: make(chan struct{})}
		s.next = next
		time.AfterFunc(time.Until(s.lastBegan.Add(sharedReadEvery)), func() {
			s.begin()
			next.err = read()
			close(next.done)
		})
	}
	return s.next
}

func (s *sharedReads) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next, s.lastBegan = nil, time.Now()
}
