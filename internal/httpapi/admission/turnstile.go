package admission

import (
	"runtime"
	"sync"
)

// Turnstile lets a crowd of goroutines on one at a time, each behind whatever else is ready to run. Without it, Go's
// scheduler would put every later request behind the whole crowd. The zero value is ready to use.
type Turnstile struct{ turn sync.Mutex }

// Pass waits for a turn. It holds nothing afterwards, so a caller that then blocks delays nobody.
func (t *Turnstile) Pass() {
	t.turn.Lock()
	defer t.turn.Unlock()
	runtime.Gosched()
}
