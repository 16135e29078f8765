package ratelimit

import (
	"strconv"
	"testing"
	"time"
)

var (
	start      = time.Unix(1e9, 0)
	busy, calm = Key{Caller: "busy"}, Key{Caller: "calm"}
)

// drain returns how many requests a caller gets through at one moment.
func drain(l *Limiter, key Key, now time.Time) (taken int) {
	for l.Take(key, now) == 0 {
		taken++
	}
	return taken
}

func TestEachCallerHasItsOwnRate(t *testing.T) {
	l := New(10)
	if first, other, later := drain(l, busy, start), drain(l, calm, start), drain(l, busy, start.Add(time.Second)); first != 20 || other != 20 || later != 10 {
		t.Errorf("got through %d, %d and %d", first, other, later)
	}
	if wait := l.Take(calm, start); wait != 100*time.Millisecond || l.Take(calm, start.Add(wait)) != 0 {
		t.Errorf("told to wait %s", wait)
	}
}

func TestABatchLargerThanTheBucketIsPaidForAfterwards(t *testing.T) {
	l := New(10)
	if l.Borrow(busy, start, 119) != 0 || l.Borrow(busy, start, 1) == 0 {
		t.Fatal("want the first batch taken, and no second")
	}
	if wait := l.Take(busy, start); wait != 10*time.Second || l.Take(busy, start.Add(wait)) != 0 {
		t.Errorf("told to wait %s", wait)
	}
}

func TestMemoryIsBoundedAndABusyCallerIsNotForgotten(t *testing.T) {
	l := New(1)
	drain(l, busy, start)
	for i := range 3 * generationSize {
		l.Take(Key{Caller: strconv.Itoa(i)}, start)
		if i%1000 == 0 && l.Take(busy, start) == 0 {
			t.Fatalf("the busy caller had a new bucket after %d others", i)
		}
	}
	if kept := len(l.recent) + len(l.older); kept > 2*generationSize {
		t.Errorf("%d buckets are kept", kept)
	}
	if allocations := testing.AllocsPerRun(100, func() { l.Take(busy, start) }); allocations > 0 {
		t.Errorf("%v allocations for a known caller", allocations)
	}
}

func BenchmarkTake(b *testing.B) {
	l, keys := New(1e6), make([]Key, 10_000)
	for i := range keys {
		keys[i] = Key{Caller: "host-" + strconv.Itoa(i)}
	}
	for i := 0; b.Loop(); i++ {
		l.Take(keys[i%len(keys)], time.Now())
	}
}
