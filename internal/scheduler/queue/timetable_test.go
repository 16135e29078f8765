package queue_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/scheduler/queue"
	"github.com/berth/berth/internal/scheduler/schedulertest"
)

func TestTimetableAgreesWithAMap(t *testing.T) {
	r, twin := rand.New(rand.NewPCG(1, 0)), map[string]int64{}
	var table queue.Timetable[string]
	for step := range 1000 {
		name, at := schedulertest.Pick(r, "a", "b", "c", "d"), r.Int64N(8)
		switch r.IntN(3) {
		case 0:
			table.Set(name, at)
			twin[name] = at
		case 1:
			table.SetIfSooner(name, at)
			if old, set := twin[name]; !set || at < old {
				twin[name] = at
			}
		default:
			table.Delete(name)
			delete(twin, name)
		}
		now, want := r.Int64N(8), ""
		for _, each := range slices.Sorted(maps.Keys(twin)) {
			if twin[each] <= now && (want == "" || twin[each] < twin[want]) {
				want = each
			}
		}
		if got, due := table.Due(now); due != (want != "") || due && got != want {
			t.Fatalf("step %d: Due(%d) of %v is %q, %v", step, now, twin, got, due)
		}
	}
}
