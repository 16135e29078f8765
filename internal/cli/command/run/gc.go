package run

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Between two collections the heap may grow by its live size, kept within these bounds. A heap of over twice
// the upper bound may grow by half.
const (
	minGarbageBytes = 48 << 20
	maxGarbageBytes = 280 << 20
)

// tuneGC adjusts the garbage collector and the size of pages to the size of the heap until ctx ends, unless GOGC is set.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// A small heap would be collected many times a second. These bytes are never touched, so they take no memory.
	ballast := make([]byte, minGarbageBytes)
	defer runtime.KeepAlive(ballast)
	useHugePages := hugePager(ballast)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks, percent := time.Tick(time.Second), 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		useHugePages()
		metrics.Read(live)
		if wanted := int(min(max(100*maxGarbageBytes/(live[0].Value.Uint64()+1), 50), 100)); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
