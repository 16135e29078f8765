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

func TestResumedNeverLowersTheFormat(t *testing.T) {
	for _, c := range []struct{ backup, replaced, want int }{{1, 1, 1}, {1, 2, 2}, {2, 1, 2}, {2, 2, 2}} {
		backup, replaced := New(), New()
		backup.RaiseFormat(c.backup)
		replaced.RaiseFormat(c.replaced)
		next, err := backup.Resumed("c1", replaced.Counters, time.Unix(1e9, 0))
		if err != nil || next.Format() != c.want || backup.Format() != c.backup || next.CheckFormat(c.want) != nil {
			t.Errorf("%+v: got %+v: %v", c, next.Counters, err)
		}
	}
}

func TestARestoreIsRecordedInTheClustersFormat(t *testing.T) {
	now := time.Unix(1e9, 0)
	replaced := Counters{Revision: uint64(now.UnixMicro()) - 1} // as close behind the clock as can be
	for _, c := range []struct {
		format, hosts int
		want          EventType
	}{{1, 0, WorkloadDeleted}, {1, 1, HostChanged}, {2, 0, Restored}, {2, 1, Restored}} {
		backup := New()
		backup.RaiseFormat(c.format)
		for range c.hosts {
			backup.PutHost(&Host{Name: "h"})
		}
		next, err := backup.Resumed("c1", replaced, now)
		if err != nil {
			t.Fatal(err)
		}
		next.RecordRestore("ann", now, "from revision 7")
		r := next.Kept(next.Revision)
		if e := r.Events[0]; r.Format() != c.format || r.Actor != "ann" || r.Time != now.UnixMilli() || e.Type != c.want || e.Message != "from revision 7" {
			t.Errorf("%+v: recorded %+v", c, r)
		}
		if next.Horizon() <= replaced.Revision || next.HostCount() != c.hosts || next.WorkloadCount() != 0 {
			t.Errorf("%+v: a watcher from before the restore could go on, or the records changed", c)
		}
	}
}
