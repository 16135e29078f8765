package client

import (
	"context"
	"math/rand/v2"
	"time"
)

// backoff returns the pause before a retry. It doubles with each failure in a row, counted from 0, up to a
// limit, and is cut by up to half so that many clients do not retry together.
func backoff(failures int, limit time.Duration) time.Duration {
	pause := min(firstPause<<min(failures, 10), limit)
	return pause - rand.N(pause/2+1)
}

// sleep waits for a time, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
