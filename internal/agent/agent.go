// Package agent registers a host, sends its heartbeats, and hands its placements to a [Runner].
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

// maxRetryPause is the longest pause after a failed heartbeat, and the interval until a server has given one.
const maxRetryPause = time.Second

// Runner makes what runs on the host match its placements.
type Runner interface {
	// Run is given the host's whole list, as the server sent it, on one line. Returning nil reports the list's starting
	// placements ready, and after an error Run is called again. Calls never overlap.
	Run(ctx context.Context, list []byte) error
}

// Agent keeps one host registered with a cluster.
type Agent struct {
	Name   string
	Report api.Report
	Client *client.Client
	Logger hclog.Logger
	// Runner, if set, is given the host's placements. It needs Pin, which says what cluster they may come from.
	Runner Runner
	Pin    *ClusterPin

	registered bool
	revision   uint64 // the revision that Register answered with
	interval   time.Duration
	lastCode   api.Code // of the latest failure, or "" after a success
	overridden []string
}

// Run keeps the host registered and alive until ctx ends. It rides out any outage, and fails only
// if its report is refused as invalid.
func (a *Agent) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	startRunner := sync.OnceFunc(func() {
		lists := make(chan *placements, 1)
		running.Go(func() { a.follow(ctx, lists) })
		running.Go(func() { a.deliver(ctx, lists) })
	})
	a.interval = maxRetryPause
	for {
		err := a.heartbeat(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, api.CodeInvalid) || errors.Is(err, api.CodeTooLarge) {
			return err
		}
		a.logChange(err)
		if a.registered && a.Runner != nil {
			startRunner()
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

func (a *Agent) heartbeat(ctx context.Context) error {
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
	if err != nil || interval <= 0 {
		return fmt.Errorf("the server asks for heartbeats at an interval of %.64q, which is no duration above zero", answer.Interval)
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
	if a.Runner != nil {
		// Check the pin first: another cluster would place work here that the Runner is never given.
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
	a.registered = true
	if result.Host != nil && result.Host.Status != nil {
		a.overridden = result.Host.Status.Overridden // logged above as warnings, so heartbeat need not repeat them
	}
	return nil
}

// logChange logs when failures start, change their kind and end, and not every time one recurs.
func (a *Agent) logChange(err error) {
	var code api.Code
	if err != nil && !errors.As(err, &code) {
		code = api.CodeInternal
	}
	switch {
	case code == a.lastCode:
	case err == nil:
		a.Logger.Info("the cluster is answering again")
	case code == codeOtherCluster:
		a.Logger.Error("refusing another cluster; this host's work is left as it is", "error", err)
	default:
		a.Logger.Warn("not heard by the cluster; will keep trying", "error", err)
	}
	a.lastCode = code
}
