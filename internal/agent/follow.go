package agent

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const maxReconnectPause = 5 * time.Second

// placements is the host's whole list, at one revision of one cluster.
type placements = api.List[api.Placement]

// follow keeps the newest list that the hook has yet to see in a channel of one, until ctx ends.
func (a *Agent) follow(ctx context.Context, lists chan *placements) {
	pause, failing := backoff{limit: maxReconnectPause}, false
	offer := func(list *placements) {
		select {
		case <-lists:
		default:
		}
		lists <- list
		pause.reset()
		failing = false
	}
	for {
		err := a.followConnection(ctx, offer)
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

// followConnection offers the list, and then each that differs, until the event stream breaks. Events
// only prompt a read, since they carry neither data nor the cluster's id.
func (a *Agent) followConnection(ctx context.Context, offer func(*placements)) error {
	list, err := a.readOwnPlacements(ctx)
	if err != nil {
		return err
	}
	offer(list)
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
		if !reflect.DeepEqual(list.Items, last.Items) {
			offer(list)
		}
	}
	return nil
}

// readOwnPlacements also makes sure that no other machine has taken the host's name, and with it the list.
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

// readPlacements takes the cluster's id from the same answer as the list, so the two cannot disagree.
func (a *Agent) readPlacements(ctx context.Context) (*placements, error) {
	list, err := a.Client.Placements(ctx, client.OnHost(a.Name))
	if err != nil {
		return nil, err
	}
	if err := a.Home.admit(list.Cluster); err != nil {
		return nil, err
	}
	return list, nil
}
