package leader

import (
	"context"
	"time"

	"github.com/berth/berth/internal/engine"
)

// rehearse does the long part of a request off the writer, for one request at a time.
func (l *Leader) rehearse(ctx context.Context, request *engine.Request) (*engine.Request, *engine.Outcome, error) {
	select {
	case l.stage <- struct{}{}:
		defer func() { <-l.stage }()
	case <-ctx.Done():
		return nil, nil, ErrNotDone
	}
	if _, err := l.ReadRevision(ctx); err != nil {
		return nil, nil, ErrNotDone // whatever became of the read, the request has not started
	}
	committed, _ := l.config.Committed.State()
	narrowed, outcome := engine.Rehearse(committed, time.Now(), request)
	return narrowed, outcome, nil
}
