// Package agent registers a host, sends its heartbeats, and hands its placements to a hook.
package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// maxRetryPause applies until a server has said what interval to keep.
const maxRetryPause = time.Second

// Agent speaks for one host.
type Agent struct {
	Name   string
	Report api.Report
	Client *client.Client
	Logger hclog.Logger
	// Hook, if set, is given the host's placements, and Home says whose it may be given.
	Hook *Hook
	Home *Home

	registered bool
	revision   uint64 // that it registered at
	interval   time.Duration
	trouble    api.Code
	overridden []string
}

// Run keeps the host registered and alive until ctx ends. It rides out any outage, and fails only
// if its report is refused as invalid.
func (a *Agent) Run(ctx context.Context) error {
	var hooking sync.WaitGroup
	defer hooking.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	startHook := sync.OnceFunc(func() {
		lists := make(chan *placements, 1)
		hooking.Go(func() { a.follow(ctx, lists) })
		hooking.Go(func() { a.deliver(ctx, lists) })
	})
	a.interval = maxRetryPause
	for {
		err := a.beat(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, api.CodeInvalid) || errors.Is(err, api.CodeTooLarge) {
			return err
		}
		if a.logTrouble(err); a.registered && a.Hook != nil {
			startHook()
		}
		pause := a.interval
		if err != nil {
			pause = min(pause, maxRetryPause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause - rand.N(pause/5+1)): // so that a fleet started together drifts apart
		}
	}
}

func (a *Agent) beat(ctx context.Context) error {
	if !a.registered {
		if err := a.register(ctx); err != nil {
			return err
		}
	}
	answer, err := a.Client.Heartbeat(ctx, a.Name, a.Report.Instance, client.Registered(a.revision), client.HedgeAfter(a.interval/2))
	if errors.Is(err, api.CodeNotFound) || errors.Is(err, api.CodeNameTaken) {
		a.registered = false
	}
	if err != nil {
		return err
	}
	interval, err := time.ParseDuration(answer.Interval)
	if err != nil {
		return fmt.Errorf("read the heartbeat interval: %w", err)
	}
	for _, part := range answer.Overridden {
		if !slices.Contains(a.overridden, part) {
			a.Logger.Warn("the operator overrides part of this host's report", "part", part)
		}
	}
	a.interval, a.overridden = interval, answer.Overridden
	return nil
}

func (a *Agent) register(ctx context.Context) error {
	if a.Hook != nil {
		// Another cluster would place work here that the hook is never given.
		if _, err := a.readPlacements(ctx); err != nil {
			return err
		}
	}
	result, err := a.Client.Register(ctx, a.Name, a.Report)
	if err != nil {
		return err
	}
	a.Logger.Info("registered", "host", a.Name, "revision", result.Revision)
	a.revision = result.Revision
	for _, warning := range result.Warnings {
		a.Logger.Warn("registered with a warning", "warning", warning)
	}
	if a.registered = true; result.Host != nil && result.Host.Status != nil {
		a.overridden = result.Host.Status.Overridden // the warnings have told of these
	}
	return nil
}

// logTrouble says when trouble starts, changes and ends, not every time it recurs.
func (a *Agent) logTrouble(err error) {
	var trouble api.Code
	if err != nil && !errors.As(err, &trouble) {
		trouble = api.CodeInternal
	}
	switch {
	case trouble == a.trouble:
	case err == nil:
		a.Logger.Info("the cluster is answering again")
	case trouble == codeOtherCluster:
		a.Logger.Error("refusing another cluster; this host's work is left as it is", "error", err)
	default:
		a.Logger.Warn("not heard by the cluster; will keep trying", "error", err)
	}
	a.trouble = trouble
}
