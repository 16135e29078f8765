package engine

import (
	"time"

	"github.com/berth/berth/internal/scheduler"
)

// schedulerActor is the actor of the revisions that nobody asked for.
const schedulerActor = "scheduler"

// HasBacklog reports whether WorkOnBacklog has anything to try.
func (e *Engine) HasBacklog(now time.Time) bool {
	_, expired := e.leases.expired()
	return expired || e.scheduler.HasBacklog(now.UnixMilli()) || e.firstTokenIsDue()
}

// WorkOnBacklog spends one bounded revision on leases that have run out, or on replicas that wait.
func (e *Engine) WorkOnBacklog(now time.Time) {
	if e.firstTokenIsDue() {
		e.createFirstToken(now)
	}
	if _, expired := e.leases.expired(); expired {
		e.releaseExpired(now)
		return
	}
	plan := e.scheduler.Begin(now.UnixMilli())
	plan.TakeUpBacklog()
	e.settleUnasked(plan)
}

// settleUnasked ends a revision that is the scheduler's own doing.
func (e *Engine) settleUnasked(plan *scheduler.Plan) {
	plan.Settle()
	r, _ := plan.Result(schedulerActor)
	e.commit(plan, r)
}
