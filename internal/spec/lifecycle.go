package spec

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/api"
)

// SelfStopFact is reported by an agent that stops work when it is cut off.
const SelfStopFact = FactPrefix + "self-stop"

const (
	defaultUpdateTimeout = 5 * time.Minute
	defaultJobKeep       = 24 * time.Hour
)

// Update is how a new version replaces the old one, with the defaults filled in.
type Update struct {
	Parallel       int           `cbor:"1,keyasint,omitempty"`
	StartFirst     bool          `cbor:"2,keyasint,omitempty"`
	Timeout        time.Duration `cbor:"3,keyasint,omitempty"`
	Settle         time.Duration `cbor:"4,keyasint,omitempty"`
	PauseOnFailure bool          `cbor:"5,keyasint,omitempty"`
}

// Job is how a workload whose replicas finish is run, with the defaults filled in.
type Job struct {
	Retries int           `cbor:"1,keyasint,omitempty"`
	Keep    time.Duration `cbor:"2,keyasint,omitempty"`
}

// StartsFirst reports whether a rollout starts a replica's new version beside the old.
func (w *Workload) StartsFirst() bool { return w.Update != nil && w.Update.StartFirst }

// NeedsHealth reports whether anything waits for the workload's placements to be reported ready.
func (w *Workload) NeedsHealth() bool { return w.Update != nil || w.MaxUnavailable != nil }

// parseLifecycle reads the fields that say how replicas are replaced, stopped and finished.
func (w *Workload) parseLifecycle(in *api.Workload) (err error) {
	if w.Update, err = parseUpdate(in.Update); err != nil {
		return Within("update", err)
	}
	if w.Job, err = parseJob(in.Job); err != nil {
		return Within("job", err)
	}
	if w.StopTimeout, err = parseDeadline(in.StopTimeout); err != nil {
		return Within("stopTimeout", err)
	}
	if w.StopIfCutOff, err = parseDeadline(in.StopIfCutOff); err != nil {
		return Within("stopIfCutOff", err)
	}
	if most := in.MaxUnavailable; most != nil {
		if *most < 0 || *most > MaxHosts {
			return Invalid("maxUnavailable", "must be from 0 to %d, not %d", MaxHosts, *most)
		}
		w.MaxUnavailable = new(*most)
	}
	return w.checkLifecycle()
}

// checkLifecycle refuses the fields that contradict each other.
func (w *Workload) checkLifecycle() error {
	switch cutOff, job := w.StopIfCutOff > 0, w.Job != nil; {
	case w.MaxUnavailable != nil && *w.MaxUnavailable == 0 && w.Update != nil && !w.Update.StartFirst:
		return Invalid("maxUnavailable", "cannot be 0 with a stop-first update, which could then replace nothing; allow 1, or set update.order to start-first")
	case cutOff && w.StopTimeout == 0:
		return Invalid("stopIfCutOff", "needs a stopTimeout, which says how long the work then has to stop")
	case cutOff && w.Handover > 0:
		return Invalid("stopIfCutOff", "cannot be given with handover, which runs a replica twice")
	case cutOff && w.StartsFirst():
		return Invalid("stopIfCutOff", "cannot be given with a start-first update, which runs a replica twice")
	case job && w.Update != nil:
		return Invalid("job", "cannot be given with update, since what a job runs cannot change")
	case job && w.Handover > 0:
		return Invalid("job", "cannot be given with handover, since a job's replicas are left to finish")
	case job && w.PerHost:
		return Invalid("job", "cannot be given with perHost, which has no last replica; give replicas, and maxPer: {host: 1}")
	}
	return nil
}

func parseUpdate(in *api.Update) (u *Update, err error) {
	if in == nil {
		return nil, nil //nolint:nilnil // The field was left out.
	}
	u = &Update{Parallel: *cmp.Or(in.Parallel, new(1)), StartFirst: in.Order == api.OrderStartFirst, PauseOnFailure: in.OnFailure == api.OnFailurePause}
	switch {
	case u.Parallel < 1 || u.Parallel > MaxHosts:
		return nil, Invalid("parallel", "must be from 1 to %d, not %d", MaxHosts, u.Parallel)
	case in.Order != "" && in.Order != api.OrderStopFirst && !u.StartFirst:
		return nil, Invalid("order", "must be stop-first or start-first, not %.64q", in.Order)
	case in.OnFailure != "" && in.OnFailure != api.OnFailureRollback && !u.PauseOnFailure:
		return nil, Invalid("onFailure", "must be rollback or pause, not %.64q", in.OnFailure)
	}
	if u.Timeout, err = parseSpan(in.Timeout, defaultUpdateTimeout, time.Second); err != nil {
		return nil, Within("timeout", err)
	}
	if u.Settle, err = parseSpan(in.Settle, 0, 0); err != nil {
		return nil, Within("settle", err)
	}
	if u.Settle >= u.Timeout {
		return nil, Invalid("settle", "must be less than the timeout, %s, within which a replica must be ready and settled", u.Timeout)
	}
	return u, nil
}

func parseJob(in *api.Job) (*Job, error) {
	if in == nil {
		return nil, nil //nolint:nilnil // The field was left out.
	}
	if in.Retries < 0 || in.Retries > maxRetries {
		return nil, Invalid("retries", "must be from 0 to %d, not %d", maxRetries, in.Retries)
	}
	keep, err := parseSpan(in.Keep, defaultJobKeep, 0)
	return &Job{Retries: in.Retries, Keep: keep}, Within("keep", err)
}

// ParseSpan reads a time span of up to a year.
func ParseSpan(text string) (time.Duration, error) { return parseSpan(text, 0, 0) }

func parseSpan(text string, ifLeftOut, least time.Duration) (time.Duration, error) {
	if text == "" {
		return ifLeftOut, nil
	}
	d, err := parseDuration(text)
	if err == nil && (d < least || d > maxDeadline) {
		return 0, fmt.Errorf("must be from %s to %.0fh, not %s", least, maxDeadline.Hours(), d)
	}
	return d, err
}

// FormatSpan writes a time span, or nothing for zero.
func FormatSpan(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

func (w *Workload) writeLifecycle(out *api.Workload) {
	out.StopTimeout, out.StopIfCutOff = FormatSpan(w.StopTimeout), FormatSpan(w.StopIfCutOff)
	if w.MaxUnavailable != nil {
		out.MaxUnavailable = new(*w.MaxUnavailable)
	}
	if j := w.Job; j != nil {
		out.Job = &api.Job{Retries: j.Retries, Keep: j.Keep.String()}
	}
	u := w.Update
	if u == nil {
		return
	}
	out.Update = &api.Update{Parallel: new(u.Parallel), Order: api.OrderStopFirst, Timeout: u.Timeout.String(), Settle: FormatSpan(u.Settle), OnFailure: api.OnFailureRollback}
	if u.StartFirst {
		out.Update.Order = api.OrderStartFirst
	}
	if u.PauseOnFailure {
		out.Update.OnFailure = api.OnFailurePause
	}
}
