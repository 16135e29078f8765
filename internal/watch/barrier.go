package watch

import (
	"context"
	"sync"

	"github.com/tidwall/btree"

	"github.com/berth/berth/internal/state"
)

// Barrier holds reads until this server has the revision that each needs, and wakes each one once. It
// is apart from the Hub so that no watcher can delay a read.
type Barrier struct {
	committed *state.Published
	releaser  onDemand

	mu      sync.Mutex
	waiting btree.Map[uint64, *waiters] // by revision
}

type waiters struct {
	count   int
	reached chan struct{}
}

// NewBarrier returns a Barrier for a server's committed state.
func NewBarrier(committed *state.Published) *Barrier { return &Barrier{committed: committed} }

// Await returns a state that has a revision, or the error of ctx.
func (b *Barrier) Await(ctx context.Context, revision uint64) (*state.State, error) {
	b.releaser.acquire(func() func(context.Context) { return b.releaseReached })
	defer b.releaser.release()
	w := b.join(revision)
	defer b.leave(revision, w)
	// The revision may have come before the join, and then nothing would close the channel.
	if st, _ := b.committed.State(); st.Revision >= revision {
		return st, nil
	}
	select {
	case <-w.reached:
		st, _ := b.committed.State()
		return st, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *Barrier) join(revision uint64) *waiters {
	b.mu.Lock()
	defer b.mu.Unlock()
	w, ok := b.waiting.Get(revision)
	if !ok {
		w = &waiters{reached: make(chan struct{})}
		b.waiting.Set(revision, w)
	}
	w.count++
	return w
}

func (b *Barrier) leave(revision uint64, w *waiters) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w.count--
	if current, _ := b.waiting.Get(revision); current == w && w.count == 0 {
		b.waiting.Delete(revision)
	}
}

func (b *Barrier) releaseReached(ctx context.Context) {
	for {
		st, superseded := b.committed.State()
		b.mu.Lock()
		for revision, w, ok := b.waiting.Min(); ok && revision <= st.Revision; revision, w, ok = b.waiting.Min() {
			close(w.reached)
			b.waiting.Delete(revision)
		}
		b.mu.Unlock()
		select {
		case <-superseded:
		case <-ctx.Done():
			return
		}
	}
}
