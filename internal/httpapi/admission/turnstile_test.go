package admission

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOtherWorkOvertakesACrowdAtATurnstile(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const crowd = 2000
	var turnstile Turnstile
	var passed atomic.Int32
	var all sync.WaitGroup
	start := make(chan struct{})
	for range crowd {
		all.Go(func() {
			<-start
			turnstile.Pass()
			passed.Add(1)
		})
	}
	close(start)
	for range 10 { // as a message does that is handed from one goroutine to the next
		runtime.Gosched()
	}
	if before := passed.Load(); before > crowd/2 {
		t.Errorf("%d of %d went first", before, crowd)
	}
	all.Wait()
}
