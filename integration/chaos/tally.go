package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/berth/berth/api"
)

// tally counts what happened, over any number of rounds.
type tally struct {
	kinds map[string]*kindTally

	writes, reads, refusals, unanswered int
	lostAnswers, inDoubt, clientErrors  int
	revisions, moves, audits            int
	flakyLost, healthySuspect           int

	handovers, handedOver, failed, overdue int
	drained, rebalanced, released, expired int

	reports, flapping int
	// rollouts counts the times that one entered each state.
	rollouts                  map[api.RolloutState]int
	waited, stopped, timedOut int
	jobsDone, jobsFailed      int

	sharing sharingTally
}

type kindTally struct {
	injected, hit int
	// longestCalls has, for each injection, the longest call of a roaming caller that met it.
	longestCalls []time.Duration
}

func (t *tally) add(r *record) {
	t.lostAnswers += r.lostAnswers
	t.audits += len(r.audits)
	t.addInjections(r)
	for _, o := range r.operations {
		switch {
		case unanswered(o.err):
			t.unanswered++
		case o.err != nil:
			t.refusals++
		case o.verb == report:
			t.reports += len(o.reports)
		case o.verb.writes():
			t.writes++
		default:
			t.reads++
		}
	}
	t.addReleases(r)
	t.sharing.add(r)
	for _, f := range r.failures {
		t.inDoubt += count(errors.Is(f.err, api.CodeUnknown))
		t.clientErrors += count(f.roaming)
	}
	for _, revision := range r.stream() {
		t.revisions++
		silenced := slices.ContainsFunc(r.silences, func(p period) bool {
			at := revision.Time.Sub(r.origin)
			return p.overlaps(period{at, at})
		})
		for _, e := range revision.Events {
			t.addPlanned(revision, e)
			t.moves += count(e.Type == api.EventMoved)
			t.flakyLost += count(becomes(e, api.HostLost) && e.Host.Name == flakyHost)
			t.healthySuspect += count(becomes(e, api.HostSuspect) && e.Host.Name != flakyHost && !silenced)
		}
	}
}

func (t *tally) addPlanned(revision api.Revision, e api.Event) {
	switch e.Type {
	case api.EventPlaced:
		t.handovers += count(strings.HasPrefix(e.Message, "it takes over from"))
	case api.EventMoved:
		t.handedOver += count(e.From.State == api.PlacementLeaving)
		t.drained += count(e.Reason == api.CauseDrained)
		t.rebalanced += count(e.Reason == api.CauseRebalanced)
	case api.EventRemoved:
		failedToStart := e.Reason == api.CauseFailed && e.Placement.State == api.PlacementStarting && slices.ContainsFunc(revision.Events, func(kept api.Event) bool {
			return kept.Type == api.EventPlacementChanged && kept.Reason == api.CauseFailed && kept.Placement.Workload == e.Placement.Workload && kept.Placement.Replica == e.Placement.Replica
		})
		t.failed += count(failedToStart && isByCaller(revision))
		t.overdue += count(failedToStart && !isByCaller(revision))
		t.released += count(e.Reason == api.CauseReleased && slices.Contains(apps, e.Placement.Workload))
	case api.EventWorkloadDeleted:
		t.expired += count(e.Reason == api.CauseExpired && e.Workload.Job == nil)
	}
}

func (t *tally) addReleases(r *record) {
	if t.rollouts == nil {
		t.rollouts = map[api.RolloutState]int{}
	}
	states := map[string]api.RolloutState{}
	for _, revision := range r.stream() {
		for _, e := range revision.Events {
			switch e.Type {
			case api.EventWorkloadChanged:
				if rollout := rolloutOf(e.Workload); rollout != nil && rollout.State != states[e.Workload.Name] {
					states[e.Workload.Name] = rollout.State
					t.rollouts[rollout.State]++
				}
			case api.EventPlaced, api.EventMoved, api.EventPlacementChanged:
				t.waited += count(e.Type != api.EventPlacementChanged && e.Placement.State == api.PlacementWaiting)
				t.flapping += count(strings.Contains(e.Message, "flapping"))
			case api.EventStopped:
				t.stopped += count(e.Reason == api.CauseReported)
				t.timedOut += count(e.Reason != api.CauseReported)
			case api.EventRunEnded:
				t.jobsDone += count(e.Reason == api.CauseDone)
				t.jobsFailed += count(e.Reason != api.CauseDone)
			default:
			}
		}
	}
}

func (t *tally) addInjections(r *record) {
	if t.kinds == nil {
		t.kinds = map[string]*kindTally{}
	}
	for _, i := range r.injections {
		if t.kinds[i.name] == nil {
			t.kinds[i.name] = &kindTally{}
		}
		var longest time.Duration
		for _, o := range r.operations {
			if o.client < roamingReaders+roamingWriters && i.overlaps(period{o.began, o.ended}) {
				longest = max(longest, o.ended-o.began)
			}
		}
		k := t.kinds[i.name]
		k.injected, k.hit, k.longestCalls = k.injected+1, k.hit+count(i.hit), append(k.longestCalls, longest)
	}
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}

func (t *tally) hits() (hits int) {
	for _, k := range t.kinds {
		hits += k.hit
	}
	return hits
}

func (t *tally) print(w io.Writer) {
	table, injected := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "FAULT\tINJECTED\tHIT\tLONGEST CALL: MEDIAN\tWORST")
	for _, f := range faults {
		if k := t.kinds[f.name]; k != nil {
			calls := slices.Sorted(slices.Values(k.longestCalls))
			fmt.Fprintf(table, "%s\t%d\t%d\t%d ms\t%d ms\n", f.name, k.injected, k.hit, calls[len(calls)/2].Milliseconds(), calls[len(calls)-1].Milliseconds())
			injected += k.injected
		}
	}
	fmt.Fprintf(table, "all\t%d\t%d\t\t\n", injected, t.hits())
	_ = table.Flush() // there is nowhere else to report to
	fmt.Fprintf(w, "\n%d writes acknowledged, %d reads and dry runs, %d refusals, %d not done\n", t.writes, t.reads, t.refusals, t.unanswered)
	fmt.Fprintf(w, "%d answers lost on purpose, %d calls ended in \"unknown\", %d errors for callers that know every server\n", t.lostAnswers, t.inDoubt, t.clientErrors)
	fmt.Fprintf(w, "%d revisions replayed, with %d moves; digests compared %d times\n", t.revisions, t.moves, t.audits)
	fmt.Fprintf(w, "%d handovers began: %d ended in a move, %d were reported failed, %d ran out of time\n", t.handovers, t.handedOver, t.failed, t.overdue)
	fmt.Fprintf(w, "%d replicas drained, %d rebalanced, %d released; %d abandoned leases expired\n", t.drained, t.rebalanced, t.released, t.expired)
	fmt.Fprintf(w, "%d health reports sent; a replica was held back for flapping %d times\n", t.reports, t.flapping)
	fmt.Fprintf(w, "rollouts: %d complete, %d rolled back, %d paused, %d blocked\n",
		t.rollouts[api.RolloutComplete], t.rollouts[api.RolloutRolledBack], t.rollouts[api.RolloutPaused], t.rollouts[api.RolloutBlocked])
	fmt.Fprintf(w, "%d placements had to wait; %d were reported stopped, %d ran out of time to stop\n", t.waited, t.stopped, t.timedOut)
	fmt.Fprintf(w, "runs of jobs: %d done, %d failed\n", t.jobsDone, t.jobsFailed)
	fmt.Fprintln(w, t.sharing)
	fmt.Fprintf(w, "the flaky host was lost %d times; a healthy host was suspect %d times\n", t.flakyLost, t.healthySuspect)
}
