// Package link puts proxies between real servers on loopback, to cut or slow what they send each other.
package link

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/localcluster"
)

const (
	chunkBytes  = 32 << 10
	dialTimeout = 5 * time.Second
)

// Direction is one of the two ways through a link.
type Direction int

// The directions.
const (
	Requests Direction = iota // from the server that dialled
	Replies
)

// Impairment is what a link does to the bytes that go one way.
type Impairment struct {
	// Blocked holds bytes back, as TCP does while its packets are being dropped. Neither end is told.
	Blocked bool
	Delay   time.Duration // for each chunk, so it limits the rate too
	// BlockedOver holds back only chunks of more bytes than this, like a path that drops large packets.
	BlockedOver int
	// Wire, if set, must carry each chunk, in turn with those of every other connection that shares it.
	Wire *Wire
}

// Link is the proxy through which one server dials another.
type Link struct {
	address, target string
	impaired        atomic.Int64
	running         sync.WaitGroup

	mu          sync.Mutex
	listener    net.Listener // nil while the link refuses connections
	impairments [2]Impairment
	changed     chan struct{}
	epoch       context.Context //nolint:containedctx // It is the lifetime of the open connections.
	endEpoch    context.CancelFunc
}

func newLink(address, target string) *Link {
	l := &Link{address: address, target: target, changed: make(chan struct{})}
	l.epoch, l.endEpoch = context.WithCancel(context.Background())
	return l
}

// Impaired returns how many chunks have been held back or delayed.
func (l *Link) Impaired() int64 { return l.impaired.Load() }

// Listen makes the link accept connections.
func (l *Link) Listen(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		return nil
	}
	// A child process holds a copy of every socket between its fork and its exec, so a port that this
	// process has just closed can still be in use.
	var listener net.Listener
	err := localcluster.Await(ctx, func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", l.address)
		return err
	})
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

// Refuse makes the link answer as a dead server's port does, which the fast election looks for.
func (l *Link) Refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listener != nil {
		_ = l.listener.Close() // it fails only if closed already
		l.listener = nil
	}
}

// Impair replaces what the link does to one direction.
func (l *Link) Impair(way Direction, how Impairment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.impairments[way] = how
	close(l.changed)
	l.changed = make(chan struct{})
}

// Mend ends the impairments. What was held back arrives late or, with drop, is lost with its connection.
func (l *Link) Mend(drop bool) {
	l.mu.Lock()
	if drop && l.impairments != [2]Impairment{} {
		l.endEpoch()
		l.epoch, l.endEpoch = context.WithCancel(context.Background())
	}
	l.mu.Unlock()
	l.Impair(Requests, Impairment{})
	l.Impair(Replies, Impairment{})
}

// Close ends every connection, and waits for them.
func (l *Link) Close() {
	l.Refuse()
	l.mu.Lock()
	l.endEpoch()
	l.mu.Unlock()
	l.running.Wait()
}

func (l *Link) carry(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	if !l.admit(ctx, Requests, 0) {
		return
	}
	callee, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", l.target)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	l.running.Go(func() { l.pump(ctx, Requests, callee, caller); hangUp() })
	l.running.Go(func() { l.pump(ctx, Replies, caller, callee); hangUp() })
	<-ctx.Done()
	_ = callee.Close() // nothing more can be done with it
}

// pump copies one way. The end of the stream is held back like any other chunk.
func (l *Link) pump(ctx context.Context, way Direction, to, from net.Conn) {
	for chunk := make([]byte, chunkBytes); ; {
		n, readErr := from.Read(chunk)
		if !l.admit(ctx, way, n) {
			return
		}
		if _, err := to.Write(chunk[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// admit waits until a chunk may pass, and reports whether its connection is still open.
func (l *Link) admit(ctx context.Context, way Direction, bytes int) bool {
	for {
		l.mu.Lock()
		how, changed := l.impairments[way], l.changed
		l.mu.Unlock()
		if how == (Impairment{}) {
			return ctx.Err() == nil
		}
		l.impaired.Add(1)
		var passed <-chan time.Time
		if !how.Blocked && (how.BlockedOver == 0 || bytes <= how.BlockedOver) {
			passed, changed = time.After(how.Delay+how.Wire.reserve(bytes)), nil
		}
		select {
		case <-passed:
			return true
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
