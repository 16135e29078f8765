// Package admission bounds the work that a server takes on. Work beyond a Limit is refused at once, so that an
// overload costs no memory. Work that has been taken on waits for a Budget before it takes much more.
package admission

import (
	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// Limit bounds how much of something all requests may hold at a time.
type Limit struct {
	free *semaphore.Weighted
	size int64
	unit string
}

// NewLimit returns a Limit of size units. The unit is named in the refusal.
func NewLimit(size int64, unit string) *Limit { return &Limit{semaphore.NewWeighted(size), size, unit} }

// Permits are what one request holds of the limits. The zero value holds nothing.
type Permits struct{ held []permit }

type permit struct {
	from   *semaphore.Weighted
	amount int64
}

// Acquire holds an amount of a limit until Release, or returns the problem "busy".
func (p *Permits) Acquire(l *Limit, amount int64) error {
	if !l.free.TryAcquire(amount) {
		return problem.New(api.CodeBusy, "this server is at its limit of %d %s at a time, so nothing was done; try again shortly", l.size, l.unit)
	}
	p.held = append(p.held, permit{l.free, amount})
	return nil
}

// Release gives back all that is held.
func (p *Permits) Release() {
	for _, h := range p.held {
		h.from.Release(h.amount)
	}
	p.held = nil
}
