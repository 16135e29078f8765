package forward

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodSharesItsExchangesAndNoneIsOlderThanItsCaller(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		minGap, maxGap, takes time.Duration
		want                  int32 // exchanges for a second's flood
	}{
		"spaced out":            {50 * ms, 0, 5 * ms, 21},
		"one at a time":         {0, 20 * ms, 10 * ms, 101},
		"behind one that hangs": {0, 20 * ms, time.Minute, 51},
	} {
		synctest.Test(t, func(t *testing.T) {
			var begun atomic.Int32
			shared := Coalescer[int, int]{MinGap: c.minGap, MaxGap: c.maxGap, Exchange: func(questions []int) ([]int, error) {
				round := int(begun.Add(1))
				time.Sleep(c.takes)
				for i := range questions {
					questions[i] += 1000 * round
				}
				return questions, nil
			}}
			for i := range 1000 {
				before := int(begun.Load())
				go func() {
					if answer, err := shared.Ask(t.Context(), i); err != nil || answer%1000 != i || answer/1000 <= before {
						t.Errorf("%s: caller %d, after exchange %d, got %d, %v", name, i, before, answer, err)
					}
				}()
				time.Sleep(ms)
				synctest.Wait()
			}
			if time.Sleep(time.Hour); begun.Load() != c.want {
				t.Errorf("%s: the flood cost %d exchanges, want %d", name, begun.Load(), c.want)
			}
		})
	}
}
