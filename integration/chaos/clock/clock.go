// Package clock is a wall clock that can be set, for one process. The fault harness builds a server
// that calls Now in place of time.Now. No release has it.
package clock

import (
	"os"
	"sync/atomic"
	"time"
	"unsafe"
)

// Variable is the environment variable that names a file. The file says how far ahead the clock is, such as "-20s".
const Variable = "CHAOS_CLOCK"

const pollEvery = 10 * time.Millisecond

var ahead atomic.Int64

func init() {
	path := os.Getenv(Variable)
	if path == "" {
		return
	}
	go func() {
		for range time.Tick(pollEvery) {
			text, _ := os.ReadFile(path) // until it can be read, the clock stays as it is
			if d, err := time.ParseDuration(string(text)); err == nil {
				ahead.Store(int64(d))
			}
		}
	}()
}

// Now is time.Now on a machine whose clock has been set.
func Now() time.Time { return set(time.Now(), time.Duration(ahead.Load())) }

// set moves the wall reading of a time, and not its monotonic one, as setting a clock does. Package time offers no way to.
func set(now time.Time, by time.Duration) time.Time {
	type layout struct {
		wall      uint64
		monotonic int64
	}
	moved := now.Add(by)
	(*layout)(unsafe.Pointer(&moved)).monotonic = (*layout)(unsafe.Pointer(&now)).monotonic
	return moved
}
