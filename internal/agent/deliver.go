package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// maxFailurePause is the longest pause after a run that failed.
	maxFailurePause = 30 * time.Second
	// While something is unready or stopping, the pause between runs grows by half from firstPoll to maxPoll.
	firstPoll = 200 * time.Millisecond
	maxPoll   = 10 * time.Second
	// stopByLead is how long before a stopBy the Runner is run, so that it can kill what is still there in time.
	stopByLead = time.Second
)

var errDeadline = errors.New("killed, since work with stopIfCutOff must stop now")

// pacer says when the Runner is to be given the same order again.
type pacer struct {
	every    time.Duration
	failures backoff
	poll     time.Duration
}

func (p *pacer) next(newOrder, failed bool, result progress) time.Duration {
	pause := never
	if p.every > 0 {
		pause = p.every
	}
	if failed {
		pause = min(pause, p.failures.next())
	} else {
		p.failures.reset()
	}
	switch p.poll = min(p.poll*3/2, maxPoll); {
	case newOrder || result.healthChanged:
		p.poll = firstPoll
	case result.messageChanged: // less eagerly, since a message may differ every time
		p.poll = min(p.poll, time.Second)
	}
	if result.unsettled {
		pause = min(pause, p.poll)
	}
	if left := time.Until(result.stopBy); left > stopByLead {
		pause = min(pause, left-stopByLead)
	} else if left > 0 {
		pause = min(pause, firstPoll)
	}
	return pause
}

// deliver gives the Runner one order at a time, until ctx ends.
func (a *Agent) deliver(ctx context.Context) {
	var (
		last     = new(order)
		lastBad  []badLine
		runAgain time.Time
		pace     = pacer{every: a.RunEvery, failures: backoff{limit: maxFailurePause}}
	)
	for ctx.Err() == nil {
		o, recheck := a.Ledger.order()
		if o == nil {
			sleep(ctx, recheck, a.Ledger.wakeRunner)
			continue
		}
		isNew := o.key != last.key
		if wait := time.Until(runAgain); !isNew && wait > 0 {
			sleep(ctx, min(wait, recheck), a.Ledger.wakeRunner)
			continue
		}
		if !a.Ledger.hand(o) {
			continue
		}
		a.logCutOff(o, last)
		lines, err := a.runOnce(ctx, o)
		said := parseAnswer(lines, o, err == nil)
		result, saveErr := a.Ledger.record(o, said)
		if saveErr != nil {
			a.logSaving(saveErr)
		}
		if !slices.Equal(said.bad, lastBad) {
			a.logBadLines(said)
		}
		pause := pace.next(isNew, err != nil, result)
		last, lastBad, runAgain = o, said.bad, time.Now().Add(pause)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			a.Logger.Warn("the hook will run again", "in", pause.Round(time.Millisecond), "revision", o.list.Revision, "error", err)
		default:
			level := hclog.Debug
			if isNew {
				level = hclog.Info
			}
			a.Logger.Log(level, "the hook ran", "revision", o.list.Revision, "placements", len(o.items))
		}
	}
	if a.Ledger.timeLeft(last.items) != never {
		a.Logger.Warn("work with stopIfCutOff is left running, and nothing will stop it until an agent runs here again")
	}
}

// runOnce runs the Runner, and ends the run at the deadline of any work that the order has it run.
func (a *Agent) runOnce(ctx context.Context, o *order) (lines []byte, err error) {
	line, err := o.line()
	if err != nil {
		return nil, err
	}
	if a.Ledger.timeLeft(o.items) <= 0 {
		return nil, errDeadline
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer cancel(nil)
		lines, err = a.Runner.Run(ctx, line)
	}()
	for left := a.Ledger.timeLeft(o.items); left > 0 && sleep(ctx, left, nil); {
		left = a.Ledger.timeLeft(o.items)
	}
	cancel(errDeadline)
	<-ended
	return lines, err
}

func (a *Agent) logCutOff(o, last *order) {
	for _, p := range o.cutOff {
		if _, told := last.overdue[p.ID]; !told {
			a.Logger.Error("cut off from the cluster; stopping work that has a stopIfCutOff", "placement", p.ID, "workload", p.Workload, "stopIfCutOff", p.StopIfCutOff)
		}
	}
}

func (a *Agent) logBadLines(said answer) {
	for _, bad := range said.bad {
		a.Logger.Warn("a line of BERTH_REPORT was skipped", "line", bad.number, "error", bad.reason)
	}
	if said.untold > 0 {
		a.Logger.Warn("more lines of BERTH_REPORT were skipped", "lines", said.untold)
	}
}
