package agent

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const maxReconnectPause = 5 * time.Second

// follow sends each new list to a channel of one, replacing any that the Runner has not taken, until ctx ends.
func (a *Agent) follow(ctx context.Context, lists chan *placements) {
	pause, failing := backoff{limit: maxReconnectPause}, false
	var connected time.Time // when the current connection published its first list
	publish := func(list *placements) {
		if connected.IsZero() {
			connected = time.Now()
		}
		select {
		case <-lists:
		default:
		}
		lists <- list
	}
	for {
		connected = time.Time{}
		err := a.followConnection(ctx, publish)
		// Reading the list is not enough to end the back-off, since the stream may fail at once every time.
		if !connected.IsZero() && time.Since(connected) > maxReconnectPause {
			pause.reset()
			failing = false
		}
		if err != nil && !failing && ctx.Err() == nil && !errors.Is(err, api.CodeGone) {
			a.Logger.Warn("cannot follow this host's placements; its work is left as it is", "error", err)
			failing = true
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause.next()):
		}
	}
}

// followConnection publishes the list, and then each change of it, until the event stream breaks. An event only
// prompts a new read, since events carry neither a workload's data nor the cluster's id.
func (a *Agent) followConnection(ctx context.Context, publish func(*placements)) error {
	list, err := a.readOwnPlacements(ctx)
	if err != nil {
		return err
	}
	publish(list)
	for revision, err := range a.Client.Watch(ctx, client.OnHost(a.Name), client.After(list.Revision), client.OneConnection()) {
		if err != nil {
			return err
		}
		if revision.Revision <= list.Revision {
			continue
		}
		last := list
		if list, err = a.readOwnPlacements(ctx); err != nil {
			return err
		}
		if !list.sameAs(last) {
			publish(list)
		}
	}
	return nil
}

// readOwnPlacements reads the list, and then sends a heartbeat, which fails if another machine has taken over the
// host's name and so owns the list.
func (a *Agent) readOwnPlacements(ctx context.Context) (*placements, error) {
	list, err := a.readPlacements(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := a.Client.Heartbeat(ctx, a.Name, a.Report.Instance); err != nil {
		return nil, err
	}
	return list, nil
}

// readPlacements reads the list, and checks the cluster id in the same answer against the pin.
func (a *Agent) readPlacements(ctx context.Context) (*placements, error) {
	var answer []byte
	list, err := a.Client.Placements(ctx, client.OnHost(a.Name), client.RawAnswer(&answer))
	if err != nil {
		return nil, err
	}
	if err := a.Pin.check(list.Cluster); err != nil {
		return nil, err
	}
	return newPlacements(list, answer)
}
