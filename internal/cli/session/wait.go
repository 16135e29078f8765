package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/usage"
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
		failed := err != nil && !errors.Is(err, api.CodeNoQuorum) && !errors.Is(err, api.CodeUnreachable) && !errors.Is(err, api.CodeBusy)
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

// AddWaitFlag adds --wait to a command that has a dry run, and refuses the two together.
func AddWaitFlag(cmd *cobra.Command, help string) *bool {
	wait := cmd.Flags().Bool("wait", false, help)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if dryRun, _ := cmd.Flags().GetBool("dry-run"); dryRun && *wait {
			return usage.Errorf(cmd, "a dry run has nothing to --wait for")
		}
		return nil
	}
	return wait
}
