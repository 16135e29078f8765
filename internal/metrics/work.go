package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

// work counts what a server does while it leads. Counting where entries are proposed, and not where
// they are applied, keeps out the followers and a replay of the log.
type work struct {
	elections, preemptions prometheus.Counter
	decisions, commits     prometheus.Histogram
	events                 map[state.EventType]*[len(view.Causes)]prometheus.Counter
}

func newWork(factory promauto.Factory) *work {
	byCause := func(name, help string) *[len(view.Causes)]prometheus.Counter {
		vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help + shared}, []string{"reason"})
		var counters [len(view.Causes)]prometheus.Counter
		for i, cause := range view.Causes {
			counters[i] = vector.WithLabelValues(string(cause))
		}
		return &counters
	}
	return &work{
		elections:   factory.NewCounter(prometheus.CounterOpts{Name: "berth_elections_total", Help: "Elections won, transfers of leadership included." + shared}),
		preemptions: factory.NewCounter(prometheus.CounterOpts{Name: "berth_preemptions_total", Help: "Placements that lost their room to work of higher priority." + shared}),
		decisions: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_decision_duration_seconds", Help: "Time that the leader's writer spent on one write." + shared, Buckets: cpuBuckets,
		}),
		commits: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_commit_duration_seconds", Help: "Time from proposing a batch until it was committed and applied." + shared, Buckets: ioBuckets,
		}),
		events: map[state.EventType]*[len(view.Causes)]prometheus.Counter{
			state.Placed:  byCause("berth_placements_total", "Replicas placed."),
			state.Moved:   byCause("berth_moves_total", "Placements replaced by another of the same replica."),
			state.Removed: byCause("berth_removals_total", "Placements ended other than by a move."),
		},
	}
}

// Elected counts an election that this server won.
func (w *work) Elected() { w.elections.Inc() }

// Decided counts a write, whatever its outcome.
func (w *work) Decided(took time.Duration) { w.decisions.Observe(took.Seconds()) }

// Committed counts a batch that this server proposed.
func (w *work) Committed(batch *state.Batch, took time.Duration) {
	w.commits.Observe(took.Seconds())
	for _, r := range batch.Revisions {
		for events := r.Events; len(events) > 0; {
			// Like events come in runs, and a run costs one addition.
			first, run := &events[0], 1
			for run < len(events) && events[run].Type == first.Type && events[run].Cause == first.Cause {
				run++
			}
			if counters := w.events[first.Type]; counters != nil {
				counters[first.Cause].Add(float64(run))
			}
			if first.Cause == state.Preempted && (first.Type == state.Moved || first.Type == state.Removed) {
				w.preemptions.Add(float64(run))
			}
			events = events[run:]
		}
	}
}
