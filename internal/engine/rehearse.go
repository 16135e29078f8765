package engine

import (
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/state"
)

// NeedsRehearsal reports whether a request looks at too much for the writer: a rebalancing, which
// looks at every workload, or the dry run of a drain, which shows the moves of many revisions.
func (r *Request) NeedsRehearsal() bool {
	switch op := r.Op.(type) {
	case Rebalance:
		return true
	case SetAvailability:
		return r.DryRun && op.To == api.AvailabilityDraining
	case SetAvailabilities:
		return r.DryRun && op.to == api.AvailabilityDraining
	}
	return false
}

// Rehearse runs a request on a copy of a committed state, with no bound on its work. That answers a dry
// run. Otherwise it returns the request narrowed down to what the rehearsal found.
func Rehearse(committed *state.State, now time.Time, r *Request) (*Request, *Outcome) {
	if !r.DryRun && committed.Receipt(r.Key) != nil {
		return r, nil
	}
	dry, e := *r, &Engine{scheduler: scheduler.NewUnbounded(committed.Fork()), rehearsing: true}
	dry.DryRun = true
	out := e.Do(now, &dry)
	if r.DryRun {
		return nil, out
	}
	narrowed, op := *r, r.Op.(Rebalance)
	op.found = out
	narrowed.Op = op
	return &narrowed, nil
}
