package state

import (
	"testing"
	"time"
)

func TestResumedCountersRiseWhateverTheClockSays(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	micros := uint64(now.UnixMicro())
	for name, c := range map[string]struct {
		backup, replaced Counters
		now              time.Time
		above            uint64 // 0 if it must be refused
	}{
		"a young cluster":            {Counters{Revision: 5}, Counters{Revision: 9}, now, micros - 1},
		"the replaced ids are ahead": {Counters{Revision: 5}, Counters{LastPlacement: micros + 7}, now, micros + 7},
		"the clock is in 1960":       {Counters{Revision: micros}, Counters{}, now.AddDate(-66, 0, 0), micros},
		"the clock is in 2326":       {Counters{}, Counters{}, now.AddDate(300, 0, 0), 0},
		"the counters would wrap":    {Counters{Revision: 1<<64 - 1}, Counters{}, now, 0},
	} {
		st := New()
		st.Counters = c.backup
		next, err := st.Resumed("c1", c.replaced, c.now)
		if (err != nil) != (c.above == 0) {
			t.Errorf("%s: %v", name, err)
		} else if err == nil && (min(next.Revision, next.LastPlacement, next.Horizon()) <= c.above || next.Revision >= 1<<53) {
			t.Errorf("%s: goes on from %+v", name, next.Counters)
		}
	}
}
