package state

import (
	"errors"
	"iter"
	"slices"

	"github.com/berth/berth/internal/spec"
)

// Record is one item of a snapshot. Exactly one field is set, except that Templates comes with its Workload.
type Record struct {
	Host      *Host            `cbor:"1,keyasint,omitempty"`
	Workload  *Workload        `cbor:"2,keyasint,omitempty"`
	Placement *Placement       `cbor:"3,keyasint,omitempty"`
	History   []*Move          `cbor:"4,keyasint,omitempty"`
	Revision  *Revision        `cbor:"5,keyasint,omitempty"`
	Receipt   *Receipt         `cbor:"6,keyasint,omitempty"`
	Token     *Token           `cbor:"7,keyasint,omitempty"`
	Templates []*spec.Template `cbor:"8,keyasint,omitempty"`
	Stopping  *Stopping        `cbor:"9,keyasint,omitempty"`
	Run       *Run             `cbor:"10,keyasint,omitempty"`
	Team      *Team            `cbor:"11,keyasint,omitempty"`
	Removals  *Removals        `cbor:"12,keyasint,omitempty"`
}

// Objects yields the records that are the same on every server at one revision: hosts, workloads,
// placements, histories, tokens, what is stopping, jobs' runs, and teams.
func (s *State) Objects() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		_ = emit(s.Hosts(), yield, func(h *Host) Record { return Record{Host: h} }) &&
			emit(s.Workloads(), yield, func(w *Workload) Record { return Record{Workload: w, Templates: w.Templates} }) &&
			emit(s.Placements(), yield, func(p *Placement) Record { return Record{Placement: p} }) &&
			emit(values(s.history, ""), yield, func(moves []*Move) Record { return Record{History: moves} }) &&
			emit(s.Tokens(), yield, func(t *Token) Record { return Record{Token: t} }) &&
			emit(s.AllStopping(), yield, func(each *Stopping) Record { return Record{Stopping: each} }) &&
			emit(s.runs.Scan, yield, func(r *Run) Record { return Record{Run: r} }) &&
			emit(s.Teams(), yield, func(t *Team) Record { return Record{Team: t} })
	}
}

// Records yields everything but the Counters, in an order that Load accepts.
func (s *State) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		_ = emit(s.Objects(), yield, func(r Record) Record { return r }) &&
			emit(s.RevisionsAfter(0), yield, func(r *Revision) Record { return Record{Revision: r} }) &&
			emit(s.Receipts(), yield, func(r *Receipt) Record { return Record{Receipt: r} }) &&
			(s.removals == nil || yield(Record{Removals: s.removals}))
	}
}

func emit[T, U any](items iter.Seq[T], yield func(U) bool, wrap func(T) U) bool {
	for item := range items {
		if !yield(wrap(item)) {
			return false
		}
	}
	return true
}

// Loader fills an empty State with the records of a snapshot.
type Loader struct {
	State *State
	// receipts are indexed at the end, since adding them in order of key is several times quicker.
	receipts []indexedReceipt
}

// Finish makes the State ready for use.
func (l *Loader) Finish(counters Counters) {
	slices.SortFunc(l.receipts, compareReceipts)
	for _, r := range l.receipts {
		l.State.receipts.Load(r)
	}
	l.State.Counters = counters
	l.State.Seal()
}

// Load stores a decoded record that has passed CheckFormat.
func (l *Loader) Load(r Record) error {
	switch s := l.State; {
	case r.Host != nil:
		return s.applyEvent(&Event{Type: HostChanged, Host: r.Host})
	case r.Workload != nil:
		r.Workload.Templates = r.Templates
		return s.applyEvent(&Event{Type: WorkloadChanged, Workload: r.Workload})
	case r.Placement != nil:
		return s.addDecoded(r.Placement)
	case len(r.History) > 0:
		s.history.Set(r.History[0].Event.Placement.Workload, r.History)
	case r.Revision != nil:
		for i := range r.Revision.Events {
			r.Revision.Events[i].derive()
		}
		s.keep(r.Revision)
	case r.Receipt != nil:
		s.queueReceipt(r.Receipt)
		l.receipts = append(l.receipts, r.Receipt.indexed())
	case r.Token != nil:
		return s.AddToken(r.Token)
	case r.Stopping != nil:
		s.AddStopping(r.Stopping)
	case r.Run != nil:
		return s.putDecodedRun(r.Run)
	case r.Team != nil:
		s.SetTeam(r.Team.Name, r.Team)
	case r.Removals != nil:
		s.SetRemovals(r.Removals)
	default:
		return errors.New("a record is of no known kind")
	}
	return nil
}
