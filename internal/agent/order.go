package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
)

// order is a list as the Runner gets it. It is the server's, except that a job's replica that has ended is left out,
// and work whose deadline has passed is among the stopping.
type order struct {
	list            *placements
	items, stopping []api.Placement
	// cutOff has those of stopping that the server lists as items.
	cutOff []api.Placement
	// overdue has the stopBy of each placement whose deadline has passed.
	overdue map[uint64]time.Time
	// key differs between two orders if the Runner must be given the second.
	key string
}

// order returns what the Runner should act on now, if anything, and how soon time alone may change that.
func (l *Ledger) order() (o *order, recheck time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.list.placements == nil {
		return nil, never
	}
	o, recheck = &order{list: l.list.placements, overdue: map[uint64]time.Time{}}, never
	now, wall := l.clock.now(), time.Now()
	var finished, overdue []uint64
	isOverdue := func(p *api.Placement) bool {
		held := l.leases[p.ID]
		if held.deadline > now {
			recheck = min(recheck, held.deadline-now, deadlinePoll)
			return false
		}
		// The server's stopBy is by its clock, and this one's may be behind.
		if own := wall.Add(held.deadline + held.stopTimeout - now).UTC().Truncate(time.Millisecond); p.StopBy.IsZero() || own.Before(p.StopBy) {
			p.StopBy = own
		}
		o.overdue[p.ID], overdue = p.StopBy, append(overdue, p.ID)
		return true
	}
	for _, p := range l.list.Items {
		_, ended := l.outcomes.about(p)
		switch {
		case p.StopIfCutOff != "" && isOverdue(&p):
			o.cutOff = append(o.cutOff, p)
		case p.Job && ended && l.cluster == l.list.Cluster:
			finished = append(finished, p.ID)
		default:
			o.items = append(o.items, p)
		}
	}
	for _, p := range l.list.Stopping {
		if _, held := l.leases[p.ID]; held {
			isOverdue(&p)
		}
		o.stopping = append(o.stopping, p)
	}
	o.stopping = append(o.stopping, o.cutOff...)
	if !l.fresh && len(overdue) == 0 { // a list from the disk may be out of date, and is used only to stop work
		return nil, recheck
	}
	o.key = fmt.Sprint(l.list.digest, l.connections, finished, overdue)
	return o, recheck
}

// line returns the order as one line of JSON.
func (o *order) line() ([]byte, error) {
	source := map[uint64]jsontext.Value{}
	raws := slices.Concat(o.list.raw.Items, o.list.raw.Stopping)
	for i, p := range slices.Concat(o.list.Items, o.list.Stopping) {
		source[p.ID] = raws[i]
	}
	out := o.list.raw
	out.Items, out.Stopping = nil, out.Stopping[:0:0]
	for _, p := range o.items {
		out.Items = append(out.Items, source[p.ID])
	}
	for _, p := range o.stopping {
		raw := source[p.ID]
		if stopBy, overdue := o.overdue[p.ID]; overdue {
			var err error
			raw, err = editPlacement(raw, func(p *rawPlacement) {
				p.State, p.StopBy, p.Data, p.Serving = api.PlacementStopping, stopBy, nil, false
			})
			if err != nil {
				return nil, err
			}
		}
		out.Stopping = append(out.Stopping, raw)
	}
	line, err := json.Marshal(&out)
	return append(line, '\n'), err
}
