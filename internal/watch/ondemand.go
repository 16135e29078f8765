package watch

import (
	"context"
	"sync"
)

// onDemand runs one goroutine for as long as it has a user. The first user starts it, and the last
// stops it and waits, so its owner needs no Close.
type onDemand struct {
	mu      sync.Mutex
	users   int
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// acquire adds a user. For the first, it calls prepare and runs the function that this returns.
func (d *onDemand) acquire(prepare func() func(context.Context)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users++
	if d.users == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		d.cancel = cancel
		run := prepare()
		d.running.Go(func() { run(ctx) })
	}
}

func (d *onDemand) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	if d.users == 0 {
		d.cancel()
		d.running.Wait()
	}
}
