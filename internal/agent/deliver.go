package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/api"
)

const maxHookPause = 30 * time.Second

// deliver gives the Runner one list at a time, until ctx ends. A list that fails is tried again, unless a newer
// one comes first.
func (a *Agent) deliver(ctx context.Context, lists <-chan *placements) {
	var (
		list  *placements
		retry <-chan time.Time
		pause = backoff{limit: maxHookPause}
	)
	for {
		select {
		case <-ctx.Done():
			return
		case list = <-lists:
		case <-retry:
		}
		switch err := a.deliverOnce(ctx, list); {
		case ctx.Err() != nil:
			return
		case err != nil:
			wait := pause.next()
			a.Logger.Warn("the hook will run again", "in", wait.Round(time.Millisecond), "revision", list.Revision, "error", err)
			retry = time.After(wait)
		default:
			a.Logger.Info("the hook ran", "revision", list.Revision, "placements", len(list.Items))
			pause.reset()
			retry = nil
		}
	}
}

func (a *Agent) deliverOnce(ctx context.Context, list *placements) error {
	line, err := list.line()
	if err != nil {
		return err
	}
	if err := a.Runner.Run(ctx, line); err != nil {
		return err
	}
	for _, p := range list.Items {
		if p.State != api.PlacementStarting {
			continue
		}
		// A handover may have been called off while the hook ran.
		if _, err := a.Client.Ready(ctx, p.ID); err != nil && !errors.Is(err, api.CodeNotFound) && !errors.Is(err, api.CodeMoved) {
			return fmt.Errorf("report placement %d ready: %w", p.ID, err)
		}
	}
	return nil
}
