package main

import (
	"fmt"

	"github.com/berth/berth/api"
)

// sharingTally counts how often the load met each way of sharing a full fleet.
type sharingTally struct {
	preempted, holds, groupStarts, waitedForQuota, onCards int
}

func (t *sharingTally) add(r *record) {
	waiting := map[string]int{}
	_ = r.replay(func(s step) error { // checkStream reports a stream that cannot be replayed
		t.groupStarts += len(s.startedGroups())
		for _, e := range s.Events {
			t.preempted += count(isPreemption(e))
			t.holds += count(e.Type == api.EventHostChanged && e.Host.Status.HeldFor != "" && e.Host.Status.HeldFor != s.before.heldFor(e.Host.Name))
		}
		for _, p := range s.after.residents {
			t.onCards += count(s.isNew(p) && len(p.Devices) > 0)
		}
		waited := waiting
		waiting = map[string]int{}
		for name, w := range s.after.workloads {
			if w.Team != "" && s.after.pending(w) > 0 && s.after.lacksQuota(w) {
				waiting[name] = s.after.pending(w)
				t.waitedForQuota += max(0, waiting[name]-waited[name])
			}
		}
		return nil
	})
}

func (t sharingTally) sawAll() bool {
	return min(t.preempted, t.holds, t.groupStarts, t.waitedForQuota, t.onCards) > 0
}

func (t sharingTally) String() string {
	return fmt.Sprintf("%d replicas preempted, %d holds began, %d groups started, %d replicas waited for quota, %d placements had cards",
		t.preempted, t.holds, t.groupStarts, t.waitedForQuota, t.onCards)
}
