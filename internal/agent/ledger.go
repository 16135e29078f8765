package agent

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/berth/berth/api"
)

const cutOffMessage = "its agent was cut off from the cluster, and stopped it"

// Ledger is what an agent knows of its host's work: the list, the deadlines, and what the Runner has said. It keeps
// on disk what must outlast a restart.
type Ledger struct {
	dir   string
	clock clock
	// Each of the goroutines that wait for the Ledger to change has a signal.
	wakeRunner, wakeRenewer, wakeSender signal

	// writing is held while files are written, and is taken before mu. So a slow disk delays no deadline.
	writing       sync.Mutex
	listSaved     bool // the disk may hold a list
	savedOutcomes reports

	mu   sync.Mutex
	list reading
	// fresh says that the list is from the cluster, and not from the disk. accepted is when it came.
	fresh    bool
	accepted time.Duration
	// rebooted says that the list on disk was from an earlier boot.
	rebooted bool
	// connections counts the event streams that have been opened.
	connections int
	leases      leases
	// cluster is the one whose ids health and outcomes have.
	cluster string
	// health is the Runner's last word on each placement.
	health reports
	// outcomes are the done and failed reports that the cluster has not answered. A job's is kept for as long as it
	// is listed, so that it is not run again.
	outcomes reports
}

// reports are by placement id.
type reports map[uint64]api.HealthReport

// about returns the report on a placement at its present specRevision.
func (all reports) about(p api.Placement) (api.HealthReport, bool) {
	if r, found := all[p.ID]; found && r.SpecRevision == p.SpecRevision {
		return r, true
	}
	return api.HealthReport{}, false
}

// only returns the reports on some placements.
func (all reports) only(listed []api.Placement) reports {
	kept := reports{}
	for _, p := range listed {
		if r, found := all.about(p); found {
			kept[p.ID] = r
		}
	}
	return kept
}

func reportOn(p api.Placement, health api.Health, message string) api.HealthReport {
	return api.HealthReport{ID: p.ID, SpecRevision: p.SpecRevision, Health: health, Message: message}
}

func isOutcome(r api.HealthReport) bool {
	return r.Health == api.HealthDone || r.Health == api.HealthFailed
}

// OpenLedger reads what a host's agent left on disk. Open its Instance first.
func OpenLedger(stateDir, host string) (*Ledger, error) {
	clock, err := systemClock()
	if err != nil {
		return nil, fmt.Errorf("read the clock: %w", err)
	}
	return openLedger(filepath.Join(stateDir, host), clock)
}

func openLedger(dir string, clock clock) (*Ledger, error) {
	l := &Ledger{
		dir: dir, clock: clock, health: reports{}, outcomes: reports{},
		wakeRunner: make(signal, 1), wakeRenewer: make(signal, 1), wakeSender: make(signal, 1),
	}
	return l, errors.Join(l.loadList(), l.loadOutcomes())
}

// accept takes a list that was just read. An error is about the disk, and the list is taken all the same.
func (l *Ledger) accept(r reading, reconnected bool) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	last, old := l.list, l.leases
	// Of two reads that overlapped, the one that ended last may have the older list.
	overlapped := l.fresh && r.began < l.accepted
	l.mu.Unlock()
	if overlapped && r.Revision < last.Revision {
		r.placements = last.placements
	}
	if overlapped {
		r.began = max(r.began, last.began)
	}
	renewed := old.renewedBy(r)
	err := l.saveList(r.placements, renewed)
	if err != nil { // after a restart nothing would stop the new work
		maps.DeleteFunc(renewed, func(id uint64, _ lease) bool { _, held := old[id]; return !held })
	}

	l.mu.Lock()
	l.list, l.leases, l.fresh, l.accepted = r, renewed, true, l.clock.now()
	if reconnected {
		l.connections++
	}
	if l.cluster != r.Cluster {
		l.cluster, l.health, l.outcomes = r.Cluster, reports{}, reports{}
	}
	health := l.health.only(r.Items)
	maps.Copy(health, l.health.only(r.Stopping))
	l.health, l.outcomes = health, l.outcomes.only(r.Items)
	l.mu.Unlock()

	l.wakeRunner.raise()
	l.wakeRenewer.raise()
	l.wakeSender.raise()
	return errors.Join(err, l.saveOutcomes())
}

// acceptHealth takes the host's next revision if it changes only health, which is how each of the agent's own reports comes
// back. It returns false if the list must be read. It renews no deadline.
func (l *Ledger) acceptHealth(revision api.Revision) bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.list.Revision >= revision.Revision {
		return true
	}
	next := l.list.withHealth(revision)
	if next != nil {
		l.list.placements, l.accepted = next, l.clock.now()
		l.wakeSender.raise()
	}
	return next != nil
}

// hand notes that the Runner is about to be given an order, which makes some of what it said before untrue. It
// returns false if the list has changed since the order was made: work that it would start may have been reported stopped.
func (l *Ledger) hand(o *order) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o.list.digest != l.list.digest {
		return false
	}
	for _, p := range o.items {
		if l.health[p.ID].Health == api.HealthStopped {
			l.health[p.ID] = reportOn(p, api.HealthUnready, cutOffMessage)
		}
	}
	for _, p := range o.cutOff {
		if l.health[p.ID].Health != api.HealthStopped {
			l.health[p.ID] = reportOn(p, api.HealthUnready, cutOffMessage)
		}
	}
	l.wakeSender.raise()
	return true
}

// progress says how one run of the Runner changed what is known.
type progress struct {
	healthChanged, messageChanged bool
	// unsettled says that something is unready or still stopping, and stopBy is the first that is still to come.
	unsettled bool
	stopBy    time.Time
}

// record takes the Runner's answer to an order. The error is about the disk.
func (l *Ledger) record(o *order, a answer) (progress, error) {
	result := l.recordHealth(o, a)
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.wakeSender.raise()
	return result, l.saveOutcomes()
}

func (l *Ledger) recordHealth(o *order, a answer) (result progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o.list.Cluster != l.cluster {
		return result
	}
	for _, p := range o.items {
		before, _ := l.health.about(p)
		now, said := a.reports[p.ID]
		switch {
		case said:
			l.health[p.ID] = now
		case a.unclear[p.ID]:
			delete(l.health, p.ID)
			result.unsettled = true
		default:
			now = before
		}
		if _, unanswered := l.outcomes.about(p); isOutcome(now) && now != before && !unanswered {
			l.outcomes[p.ID] = now
		}
		result.healthChanged = result.healthChanged || now.Health != before.Health
		result.messageChanged = result.messageChanged || now.Message != before.Message
		result.unsettled = result.unsettled || now.Health == api.HealthUnready || now.Health == api.HealthFailed
	}
	for _, p := range o.stopping {
		stopped := l.health[p.ID].Health == api.HealthStopped
		if now, said := a.reports[p.ID]; said && stopped != (now.Health == api.HealthStopped) {
			stopped, result.healthChanged = !stopped, true
			if l.health[p.ID] = now; !stopped {
				l.health[p.ID] = reportOn(p, api.HealthUnready, now.Message)
			}
		}
		if !stopped {
			result.unsettled = true
			if time.Until(p.StopBy) > 0 && (result.stopBy.IsZero() || p.StopBy.Before(result.stopBy)) {
				result.stopBy = p.StopBy
			}
		}
	}
	return result
}

// claim is a report that the cluster should have.
type claim struct {
	api.HealthReport
	// known says that the list already agrees with it.
	known bool
}

// claims returns what the agent has to say of the listed placements, and the count of connections.
func (l *Ledger) claims() (claims []claim, connections int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.fresh {
		return nil, 0
	}
	for _, p := range l.list.Items {
		if r, found := l.outcomes.about(p); found {
			claims = append(claims, claim{HealthReport: r})
		} else if r, found := l.health.about(p); found {
			if r.Health == api.HealthStopped { // by the agent, while the cluster still wants it
				r = reportOn(p, api.HealthUnready, cutOffMessage)
			}
			claims = append(claims, claim{r, agrees(p, r, l.list.format)})
		}
	}
	for _, p := range l.list.Stopping {
		if r := l.health[p.ID]; r.Health == api.HealthStopped {
			claims = append(claims, claim{HealthReport: r})
		}
	}
	return claims, l.connections
}

// agrees reports whether sending a report would leave a placement as it is.
func agrees(p api.Placement, r api.HealthReport, format int) bool {
	switch {
	case r.Health == api.HealthFailed: // one that cannot move stays, as unready
		return p.Health == api.HealthUnready && (r.Message == "" || r.Message == p.Message)
	case r.Health == api.HealthReady && p.State == api.PlacementStarting:
		return false
	default:
		return format < healthFormat || r.Health == p.Health && r.Message == p.Message
	}
}

// answered forgets the outcomes among some reports that the cluster has answered. The error is about the disk.
func (l *Ledger) answered(sent []api.HealthReport) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	jobs := map[uint64]bool{}
	for _, p := range l.list.Items {
		jobs[p.ID] = p.Job
	}
	for _, r := range sent {
		if l.outcomes[r.ID] == r && !jobs[r.ID] {
			delete(l.outcomes, r.ID)
		}
	}
	l.mu.Unlock()
	return l.saveOutcomes()
}
