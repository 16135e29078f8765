package engine_test

import (
	"runtime"
	"testing"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
)

func TestALargeWorkloadIsRenderedLaterAsItsOwnWriteLeftIt(t *testing.T) {
	l := enginetest.New(t)
	l.Do("register h")
	put, dry := l.Do("put w {replicas: 1000, ttl: 1m}"), l.Do("dry patch w {replicas: 2000}")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	l.Engine.Do(l.Now, &engine.Request{Op: engine.Renew{Name: "w"}})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 32<<10 {
		t.Errorf("a renewal allocated %d bytes on the writer", allocated)
	}
	l.Do("patch w {replicas: 70}")
	l.Commit()
	for want, w := range map[int]int{1000: len(put.Result(t.Context(), l.State()).Workload.Status.Placements), 2000: len(dry.Result(t.Context(), l.State()).Workload.Status.Placements)} {
		if w != want {
			t.Errorf("an answer has %d placements, not %d", w, want)
		}
	}
	if placed := l.State().Progress("w").Placed; placed != 70 {
		t.Errorf("%d are placed", placed)
	}
}
