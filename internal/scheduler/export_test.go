package scheduler

import "github.com/berth/berth/internal/state"

func (s *Scheduler) OnChoice(check func(w *state.Workload, host, except string)) { s.onChoice = check }

// Shrink makes a fleet of a few hosts take the paths meant for thousands.
func (s *Scheduler) Shrink() {
	s.tuning = tuning{workBudget: 2, maxHostsSeen: 1, maxShapesSeen: 2, keptTallySize: 1, maxColumns: 2}
}
