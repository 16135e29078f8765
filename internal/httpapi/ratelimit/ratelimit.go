// Package ratelimit gives each caller a token bucket of its own, in bounded memory.
package ratelimit

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// burstSeconds is how much of its rate a caller may save up.
	burstSeconds = 2
	// generationSize is how many buckets are used before the idle ones are dropped. At most twice as many are kept.
	generationSize = 1 << 16
)

// Key names a bucket. Host is set for a host's heartbeats, which are counted apart from the caller's other requests.
type Key struct{ Caller, Host string }

// Limiter holds the buckets. It is safe for concurrent use.
type Limiter struct {
	perSecond int

	mu sync.Mutex
	// A bucket moves to recent when it is used. Once that is full it becomes older, and those left in older are dropped.
	// So a busy caller is never forgotten, and no request pays for a sweep.
	recent, older map[Key]*rate.Limiter
}

// New returns a Limiter that lets each caller make some requests a second.
func New(perSecond int) *Limiter {
	return &Limiter{perSecond: perSecond, recent: map[Key]*rate.Limiter{}}
}

// Take counts one request and returns 0, or counts nothing and returns how long the caller must wait.
func (l *Limiter) Take(key Key, now time.Time) (wait time.Duration) {
	bucket := l.bucket(key)
	if bucket.AllowN(now, 1) {
		return 0
	}
	return l.untilRefilled(bucket, now)
}

// Borrow is Take for several requests, which may be more than a bucket ever holds. It leaves the caller in debt if need
// be, and refuses only one that is in debt already.
func (l *Limiter) Borrow(key Key, now time.Time, requests int) (wait time.Duration) {
	bucket := l.bucket(key)
	l.mu.Lock() // or concurrent calls could all find no debt
	defer l.mu.Unlock()
	if requests > 0 && bucket.TokensAt(now) < 0 {
		return l.untilRefilled(bucket, now)
	}
	for ; requests > 0; requests -= bucket.Burst() {
		bucket.ReserveN(now, min(requests, bucket.Burst()))
	}
	return 0
}

func (l *Limiter) untilRefilled(bucket *rate.Limiter, now time.Time) time.Duration {
	return max(time.Nanosecond, time.Duration((1-bucket.TokensAt(now))/float64(l.perSecond)*float64(time.Second)))
}

func (l *Limiter) bucket(key Key) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.recent[key]
	if bucket != nil {
		return bucket
	}
	if bucket = l.older[key]; bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), burstSeconds*l.perSecond)
	}
	if len(l.recent) == generationSize {
		l.older, l.recent = l.recent, map[Key]*rate.Limiter{}
	}
	l.recent[key] = bucket
	return bucket
}
