package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/api"
)

const pollEvery = 250 * time.Millisecond

// Poll calls check until it reports done or fails, and keeps trying through any outage of the cluster. If a
// --timeout that was given runs out first, or the user interrupts, it returns ErrStoppedWaiting.
func (s *Session) Poll(check func(context.Context) (done bool, err error)) error {
	ctx := s.Cmd.Context()
	if s.Cmd.Flags().Changed("timeout") {
		limit, _ := s.Cmd.Flags().GetDuration("timeout") // the flag was given, so it exists
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	for {
		done, err := check(ctx)
		failed := err != nil && !errors.Is(err, api.CodeNoQuorum) && !errors.Is(err, api.CodeUnreachable)
		if ctx.Err() == nil && (done || failed) {
			return err
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return ErrStoppedWaiting
		}
	}
}

// ErrStoppedWaiting is an [ErrNegative] for a wait that ended before what it waited for.
var ErrStoppedWaiting = fmt.Errorf("stopped waiting: %w", ErrNegative)
