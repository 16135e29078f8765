package bridge

import (
	"context"
	"time"
)

const (
	// A subject that nothing new is heard about is tried again after a pause, which doubles between these.
	firstRetry, lastRetry = 100 * time.Millisecond, 10 * time.Second
	// A subject can be rewritten freeRewrites times with no pause. The count ends after rewriteMemory without one.
	freeRewrites  = 4
	rewriteMemory = 30 * time.Second
)

// subject is a pod or a Node, as both sides have it.
type subject interface {
	// reconcile starts the next request that the subject needs, if any, and reports whether Berth's record of it is
	// good enough to schedule on.
	reconcile(s *session) (settled bool)
	turn() *turnState
}

// turnState lets a subject have one request at a time, and spaces out those that change nothing.
type turnState struct {
	isDue, isStarved bool
	// busy says that a request is queued or in flight, and heard that either side has changed since it was made.
	busy, heard bool
	queued      *write
	retries     int
	retryAt     time.Time
	timerAt     time.Time
	rewrites    int
	rewrittenAt time.Time
}

func (t *turnState) turn() *turnState { return t }

func retryPause(retries int) time.Duration { return min(firstRetry<<min(retries, 10), lastRetry) }

func (s *session) wake(x subject) {
	if t := x.turn(); !t.isDue {
		t.isDue, s.due = true, append(s.due, x)
	}
}

// hear notes that either side has changed. A write that has not left yet is decided again.
func (s *session) hear(x subject) {
	t := x.turn()
	if t.queued != nil {
		t.queued.dropped, t.queued, t.busy = true, nil, false
	}
	t.heard, t.retries, t.retryAt = true, 0, time.Time{}
	s.wake(x)
}

// waitUntil reports whether a time is still to come, and if so wakes the subject by then.
func (s *session) waitUntil(x subject, at time.Time) bool {
	pause := time.Until(at)
	if pause <= 0 {
		return false
	}
	if t := x.turn(); t.timerAt.IsZero() || at.Before(t.timerAt) {
		t.timerAt = at
		time.AfterFunc(pause, func() {
			s.post(func() {
				if t.timerAt.Equal(at) {
					t.timerAt = time.Time{}
					s.wake(x)
				}
			})
		})
	}
	return true
}

// mayRewrite slows a subject that is changed over and over, as when replicas of two versions disagree about it.
func (s *session) mayRewrite(x subject) bool {
	t := x.turn()
	if time.Since(t.rewrittenAt) > rewriteMemory {
		t.rewrites = 0
	}
	if t.rewrites >= freeRewrites && s.waitUntil(x, t.rewrittenAt.Add(retryPause(t.rewrites-freeRewrites))) {
		return false
	}
	t.rewrites, t.rewrittenAt = t.rewrites+1, time.Now()
	return true
}

func (s *session) reconcileDue() {
	for {
		var x subject
		switch {
		case len(s.due) > 0:
			x, s.due = s.due[0], s.due[1:]
			x.turn().isDue = false
		case len(s.starved) > 0 && s.calls < maxCalls:
			x, s.starved = s.starved[0], s.starved[1:]
			x.turn().isStarved = false
		default:
			return
		}
		if t := x.turn(); !t.busy && !s.waitUntil(x, t.retryAt) && x.reconcile(s) {
			delete(s.unsettled, x)
		}
	}
}

// mayCall reports whether there is room for another request to the API server. If not, the subject gets its turn later.
func (s *session) mayCall(x subject) bool {
	if t := x.turn(); s.calls >= maxCalls && !t.isStarved {
		t.isStarved, s.starved = true, append(s.starved, x)
	}
	return s.calls < maxCalls
}

// call makes a request to the API server off the loop. The loop then runs the function that it returns.
func (s *session) call(x subject, request func(context.Context) (then func())) {
	t := x.turn()
	t.busy, t.heard = true, false
	s.calls++
	s.spawn(func(ctx context.Context) error {
		then := request(ctx)
		s.post(func() {
			s.calls--
			then()
			s.finish(x)
		})
		return nil
	})
}

// finish ends a request. Whether it worked is learnt from the watches, so until they speak the subject pauses.
func (s *session) finish(x subject) {
	t := x.turn()
	t.busy = false
	if !t.heard {
		t.retryAt, t.retries = time.Now().Add(retryPause(t.retries)), t.retries+1
	}
	s.wake(x)
}
