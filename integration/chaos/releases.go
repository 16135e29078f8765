package main

import (
	"context"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const (
	perHostService = "daemon"
	// soleService must never run twice.
	soleService  = "sole"
	selfStopFact = "berth/self-stop"
	// tooManySlots is more than any host has.
	tooManySlots = 99
)

var (
	// services are edited seldom enough that their rollouts can end.
	services = []string{"shop", "search", perHostService, soleService}
	jobs     = []string{"build", "export"}
)

func (c *caller) anyRelease(ctx context.Context) {
	pick(c.random, c.editService, c.editService, c.steerRollout, c.runJob, c.anyRead, c.anyRead, c.anyRead, c.anyRead)(ctx)
}

// editService declares a new version, which may be bad or fit nowhere.
func (c *caller) editService(ctx context.Context) {
	name := pick(c.random, services...)
	w := api.Workload{Name: name, Labels: map[string]string{"app": name, "ci": "true"}, Resources: slotsOf(pick(c.random, 1, 1, 1, 2))}
	if w.PerHost = name == perHostService; !w.PerHost {
		w.Replicas, w.Handover, w.SpreadBy = new(2+c.random.IntN(3)), pick(c.random, "", "", "2s"), pick(c.random, nil, []string{"zone"})
	}
	if c.random.IntN(12) == 0 {
		w.Resources = slotsOf(tooManySlots)
	}
	if c.sometimes() {
		w.Ports = []api.Port{pick[api.Port](c.random, "80", "8080")}
	}
	if c.sometimes() {
		w.Rules = []api.Rule{{Host: "zone=" + pick(c.random, zones...)}}
	}
	w.Tolerations, w.StopTimeout = pick(c.random, nil, []string{"*"}), pick(c.random, "", "1s", "2s")
	c.addUpdate(&w)
	if name == soleService {
		// Scaling down leaves a placement stopping under another number than the replica that stays.
		w.Replicas, w.Handover, w.MaxUnavailable, w.Update.Order = new(pick(c.random, 1, 1, 2)), "", nil, api.OrderStopFirst
		w.StopTimeout, w.StopIfCutOff = "1s", "5s"
	}
	c.putWorkload(ctx, w, c.perhapsForce()...)
}

// addUpdate gives a workload an update, and a program for the simulated hosts to run.
func (c *caller) addUpdate(w *api.Workload) {
	w.Update = &api.Update{
		Parallel: new(1 + c.random.IntN(3)), Order: pick(c.random, api.OrderStopFirst, api.OrderStartFirst),
		Timeout: "1s", Settle: pick(c.random, "", "", "200ms"), OnFailure: pick(c.random, api.OnFailureRollback, api.OnFailureRollback, api.OnFailurePause),
	}
	w.MaxUnavailable = pick(c.random, nil, new(1), new(1), new(2))
	if w.Update.Order == api.OrderStartFirst && c.sometimes() {
		w.MaxUnavailable = new(0)
	}
	w.AutoPorts = pick(c.random, nil, []string{"http"}, []string{"admin", "http"})
	w.Data = program{pick(c.random, serves, serves, serves, serves, serves, crashes, hangs, flaps), c.unique()}.data()
}

func (c *caller) steerRollout(ctx context.Context) {
	name := pick(c.random, services...)
	what := pick(c.random, "pause", "resume", "resume", "restart", "undo")
	c.steer(ctx, what+" "+name, func(key client.Option) (*api.Result, error) {
		switch what {
		case "pause":
			return c.api.PauseRollout(ctx, name, key)
		case "resume":
			return c.api.ResumeRollout(ctx, name, key)
		case "restart":
			return c.api.RestartRollout(ctx, name, key)
		}
		return c.api.UndoRollout(ctx, name, api.Undo{}, key)
	})
}

// runJob creates a job, or writes it again while it exists, which must run nothing that has finished.
func (c *caller) runJob(ctx context.Context) {
	name := pick(c.random, jobs...)
	w := api.Workload{
		Name: name, Labels: map[string]string{"app": name, "ci": "true"}, Replicas: new(3), Resources: slotsOf(1),
		Job: &api.Job{Retries: 1, Keep: "1s"}, StopTimeout: pick(c.random, "", "1s"), Data: program{Behaviour: serves}.data(),
	}
	c.putWorkload(ctx, w)
}
