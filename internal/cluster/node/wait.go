package node

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// Await waits for a future until ctx ends. It waits in a goroutine of its own, because
// a future may never resolve once Raft has shut down (hashicorp/raft#498).
func Await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pause waits for a while, and reports whether ctx is still live.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
