package agent

import (
	"math/rand/v2"
	"time"
)

const firstBackoff = 250 * time.Millisecond

// backoff doubles a pause up to a limit. Each is cut by up to half, so that a fleet drifts apart.
type backoff struct{ last, limit time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, firstBackoff), b.limit)
	return b.last - rand.N(b.last/2)
}

func (b *backoff) reset() { b.last = 0 }
