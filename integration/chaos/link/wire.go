package link

import (
	"sync"
	"time"
)

// Wire carries a fixed number of bits a second, first come, first served.
type Wire struct {
	bitsPerSecond int

	mu   sync.Mutex
	free time.Time // when the last chunk will have passed
}

// reserve queues a chunk, and returns how long it takes to pass. A nil Wire takes no time.
func (w *Wire) reserve(bytes int) time.Duration {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	wait := max(0, w.free.Sub(now)) + time.Duration(8*bytes)*time.Second/time.Duration(w.bitsPerSecond)
	w.free = now.Add(wait)
	return wait
}
