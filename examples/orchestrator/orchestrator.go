package main

import (
	"context"
	"errors"
	"log"
	"sync"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

type orchestrator struct {
	berth    *client.Client
	workload api.Workload
	copies   copies
}

// run requests the placements, and follows them for as long as it holds their lease.
func (o *orchestrator) run(ctx context.Context) error {
	// The name makes the request safe to repeat: after a restart, the placements are already there.
	if _, err := o.berth.Place(ctx, o.workload); errors.Is(err, api.CodeNoFit) {
		return errors.Join(err, o.reconcile(ctx, nil))
	} else if err != nil && !errors.Is(err, api.CodeExists) {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { stop(o.berth.KeepAlive(ctx, o.workload.Name)) })
	stop(o.follow(ctx))
	renewing.Wait()
	return context.Cause(ctx)
}

// follow lists, and then watches from the list's revision, which misses nothing.
func (o *orchestrator) follow(ctx context.Context) error {
	mine := client.OfWorkload(o.workload.Name)
	list, err := o.berth.Placements(ctx, mine)
	if err != nil {
		return err
	}
	placements := map[uint64]api.Placement{}
	for _, p := range list.Items {
		placements[p.ID] = p
	}
	if err := o.reconcile(ctx, placements); err != nil {
		return err
	}
	log.Printf("following %d placements from revision %d", len(placements), list.Revision)
	for revision, err := range o.berth.Watch(ctx, mine, client.After(list.Revision)) {
		if err != nil {
			return err
		}
		for _, e := range revision.Events {
			switch e.Type {
			case api.EventPlaced, api.EventPlacementChanged:
				placements[e.Placement.ID] = *e.Placement
			case api.EventMoved:
				delete(placements, e.From.ID)
				placements[e.Placement.ID] = *e.Placement
			case api.EventRemoved:
				delete(placements, e.Placement.ID)
			}
		}
		if err := o.reconcile(ctx, placements); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// reconcile stops the copies that have no placement, starts those that are missing, and tells Berth how that went.
func (o *orchestrator) reconcile(ctx context.Context, placements map[uint64]api.Placement) error {
	if err := o.copies.stopAllBut(ctx, placements); err != nil {
		return err
	}
	for _, p := range placements {
		var err error
		if failure := o.copies.start(ctx, p); failure != nil {
			_, err = o.berth.Fail(ctx, p.ID, failure.Error())
		} else if p.State == api.PlacementStarting {
			_, err = o.berth.Ready(ctx, p.ID)
		}
		// If the placement has gone meanwhile, an event will say so.
		if err != nil && !errors.Is(err, api.CodeNotFound) && !errors.Is(err, api.CodeMoved) {
			return err
		}
	}
	return nil
}
