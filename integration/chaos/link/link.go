package main

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunkBytes  = 32 << 10
	dialTimeout = 5 * time.Second
)

type direction int

const (
	requests direction = iota // from the server that dialled
	replies
)

// impairment is what a link does to the bytes that go one way.
type impairment struct {
	// blocked holds bytes back, as TCP does while its packets are being dropped. Neither end is told.
	blocked bool
	delay   time.Duration // for each chunk, so it limits the rate too
}

// link is the proxy through which one server dials another.
type link struct {
	address, target string
	impaired        atomic.Int64 // how many chunks were held back or delayed
	running         sync.WaitGroup

	mu          sync.Mutex
	listener    net.Listener // nil while the link refuses connections
	impairments [2]impairment
	changed     chan struct{}
	epoch       context.Context //nolint:containedctx // It is the lifetime of the open connections.
	endEpoch    context.CancelFunc
}

func newLink(address, target string) *link {
	l := &link{address: address, target: target, changed: make(chan struct{})}
	l.epoch, l.endEpoch = context.WithCancel(context.Background())
	return l
}

func (l *link) listen(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", l.address)
	if err != nil {
		return err
	}
	l.listener = listener
	l.running.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			l.mu.Lock()
			epoch := l.epoch
			l.mu.Unlock()
			l.running.Go(func() { l.carry(epoch, caller) })
		}
	})
	return nil
}

// refuse makes the link answer as a dead server's port does, which the fast election looks for.
func (l *link) refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		_ = l.listener.Close() // it fails only if closed already
		l.listener = nil
	}
}

func (l *link) impair(way direction, how impairment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.impairments[way] = how
	close(l.changed)
	l.changed = make(chan struct{})
}

// mend ends the impairments. What was held back arrives late or, with drop, is lost with its connection.
func (l *link) mend(drop bool) {
	l.mu.Lock()
	if drop && l.impairments != [2]impairment{} {
		l.endEpoch()
		l.epoch, l.endEpoch = context.WithCancel(context.Background())
	}
	l.mu.Unlock()
	l.impair(requests, impairment{})
	l.impair(replies, impairment{})
}

func (l *link) close() {
	l.refuse()
	l.mu.Lock()
	l.endEpoch()
	l.mu.Unlock()
	l.running.Wait()
}

func (l *link) carry(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	if !l.admit(ctx, requests) {
		return
	}
	callee, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", l.target)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	l.running.Go(func() { l.pump(ctx, requests, callee, caller); hangUp() })
	l.running.Go(func() { l.pump(ctx, replies, caller, callee); hangUp() })
	<-ctx.Done()
	_ = callee.Close() // nothing more can be done with it
}

// pump copies one way. The end of the stream is held back like any other chunk.
func (l *link) pump(ctx context.Context, way direction, to, from net.Conn) {
	for chunk := make([]byte, chunkBytes); ; {
		n, readErr := from.Read(chunk)
		if !l.admit(ctx, way) {
			return
		}
		if _, err := to.Write(chunk[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// admit waits until a chunk may pass, and reports whether its connection is still open.
func (l *link) admit(ctx context.Context, way direction) bool {
	for {
		l.mu.Lock()
		how, changed := l.impairments[way], l.changed
		l.mu.Unlock()
		if how == (impairment{}) {
			return ctx.Err() == nil
		}
		if l.impaired.Add(1); !how.blocked {
			return pause(ctx, how.delay)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// pause lets time pass, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
