package watch

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

const (
	// A revision of this size or more is shared among its watchers. A smaller one has a few dozen
	// events at most, and each watcher that it concerns goes through them.
	sharedBytes = 8 << 10
	// A shared revision keeps its encoded events, up to twice its own size and never more than this.
	maxEncodedBytes = 64 << 20
)

// encoding is that of the API's other answers.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// revision is a state.Revision that is ready to be searched and sent.
type revision struct {
	events view.Events
	index  func() *index // built at the first call

	// encoded is nil unless the revision is shared. room is how many more bytes it may keep.
	encoded []atomic.Pointer[[]byte]
	room    atomic.Int64
}

func newRevision(r *state.Revision) *revision {
	prepared := &revision{events: view.EventsOf(r)}
	prepared.index = sync.OnceValue(func() *index { return newIndex(&prepared.events) })
	return prepared
}

func newSharedRevision(r *state.Revision) *revision {
	prepared := newRevision(r)
	prepared.encoded = make([]atomic.Pointer[[]byte], len(r.Events))
	prepared.room.Store(int64(min(2*r.Size(), maxEncodedBytes)))
	return prepared
}

// isLarge goes by the count of events where it can, since Size is a pass over them.
func isLarge(r *state.Revision) bool { return len(r.Events) >= 64 || r.Size() >= sharedBytes }

func (r *revision) isShared() bool { return r.encoded != nil }

// find yields the positions of the events that a filter matches, in order.
func (r *revision) find(f view.Filter) iter.Seq[int32] {
	if r.isShared() && !f.IsZero() {
		return r.index().find(f)
	}
	return func(yield func(int32) bool) {
		for i := range r.events.Len() {
			if (f.IsZero() || f.Matches(r.events.Subject(i))) && !yield(int32(i)) {
				return
			}
		}
	}
}

// encode returns one event as a reader may see it, in JSON which the caller must not change.
func (r *revision) encode(i int32, reader view.Reader) ([]byte, error) {
	if r.events.Hides(int(i), reader) { // what is kept is shared with readers who see more
		event := r.events.Render(int(i))
		reader.Redact(event.Workload)
		return json.Marshal(&event, encoding)
	}
	if r.isShared() {
		if kept := r.encoded[i].Load(); kept != nil {
			return *kept, nil
		}
	}
	data, err := json.Marshal(new(r.events.Render(int(i))), encoding)
	if err == nil && r.isShared() && r.room.Add(-int64(len(data))) >= 0 {
		r.encoded[i].Store(&data)
	}
	return data, err
}
