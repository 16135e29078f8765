package state

import "sync/atomic" //nolint:depguard // Handing a finished State to other goroutines decides nothing.

// Published is where one goroutine leaves each newer State, for any number of others to read.
type Published struct{ newest atomic.Pointer[publication] }

type publication struct {
	state      *State
	superseded chan struct{}
}

// NewPublished starts with an empty State.
func NewPublished() *Published {
	p := new(Published)
	p.Publish(New())
	return p
}

// State returns the newest State, which never changes, and a channel that closes when there is a newer one.
func (p *Published) State() (*State, <-chan struct{}) {
	e := p.newest.Load()
	return e.state, e.superseded
}

// Publish takes a State that must not be changed again.
func (p *Published) Publish(st *State) {
	st.Seal()
	if old := p.newest.Swap(&publication{st, make(chan struct{})}); old != nil {
		close(old.superseded)
	}
}
