package state

import "cmp"

// Timer is a time at which a record must change. Timers are derived from the records, so a new leader has them all.
type Timer struct {
	At   int64
	Kind TimerKind
	Name string
	ID   uint64
}

// TimerKind says what has run out.
type TimerKind int

// The kinds of timer.
const (
	StopTimer  TimerKind = iota // the stopTimeout of the stopping placement with that ID
	JobTimer                    // the keep of the job with that Name
	DrainTimer                  // the deadline of the drain of the host with that Name
)

func lessTimer(a, b Timer) bool {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) < 0
}

// DueTimer returns the earliest timer, if its time has come.
func (s *State) DueTimer(now int64) (t Timer, due bool) {
	t, exists := s.timers.Min()
	return t, exists && t.At <= now
}

func (s *State) timeJob(w *Workload, sign int) {
	if w.Ended != 0 && w.Spec.Job != nil {
		include(s.timers, Timer{At: w.Ended + w.Spec.Job.Keep.Milliseconds(), Kind: JobTimer, Name: w.Name}, sign)
	}
}

func (s *State) timeDrain(h *Host, sign int) {
	if h != nil && h.DrainBy != 0 && !h.DrainOverdue {
		include(s.timers, Timer{At: h.DrainBy, Kind: DrainTimer, Name: h.Name}, sign)
	}
}
