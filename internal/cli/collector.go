package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that may gather between two collections is as much as is live, within these bounds. Beyond
// twice the upper one, it is half of what is live.
const (
	leastGarbageBytes = 48 << 20
	mostGarbageBytes  = 280 << 20
)

// paceCollector trades a server's memory against its time until ctx ends, unless GOGC does that.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// A small heap would be collected many times a second. These bytes are never touched, so they take no memory.
	ballast := make([]byte, leastGarbageBytes)
	defer runtime.KeepAlive(ballast)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ticks, percent := time.Tick(time.Second), 100; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(live)
		if wanted := int(min(max(100*mostGarbageBytes/(live[0].Value.Uint64()+1), 50), 100)); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
