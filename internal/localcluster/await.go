package localcluster

import (
	"context"
	"fmt"
	"time"
)

const (
	awaitPoll  = 20 * time.Millisecond
	awaitLimit = time.Minute
)

// Await waits until a condition returns nil. If it does not within a minute, Await returns its last error.
func Await(ctx context.Context, condition func() error) error {
	ctx, cancel := context.WithTimeout(ctx, awaitLimit)
	defer cancel()
	for {
		err := condition()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(awaitPoll):
		}
	}
}
