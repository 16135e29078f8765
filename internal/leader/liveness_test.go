package leader

import (
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

func TestOnlyTimeThatTheLeaderWasAwakeCountsAsSilence(t *testing.T) {
	cluster := enginetest.New(t)
	cluster.Do("register heard")
	cluster.Do("register silent")
	cluster.Do("register doubted")
	cluster.Do("suspect doubted")
	cluster.Do("declare agentless {agentless: true}")
	cluster.Commit()

	now := time.Now()
	l := newLiveness(10*time.Second, 30*time.Second, func() time.Time { return now })
	awake := func(d time.Duration) (suspect, lost string) {
		for end := now.Add(d); now.Before(end); {
			now = now.Add(l.tickInterval())
			l.hear("heard")
			l.sweep(cluster.State())
			suspect, lost = strings.Join(l.overdue[state.Suspect], " "), strings.Join(l.overdue[state.Lost], " ")
		}
		return suspect, lost
	}

	now = now.Add(time.Hour) // frozen
	if suspect, lost := awake(7 * time.Second); suspect+lost != "" {
		t.Errorf("after a freeze, %q are suspect and %q lost", suspect, lost)
	}
	if suspect, lost := awake(3 * time.Second); suspect != "silent" || lost != "" {
		t.Errorf("after 10s, %q are suspect and %q lost", suspect, lost)
	}
	if _, lost := awake(20 * time.Second); lost != "doubted" {
		t.Errorf("after 30s, %q are lost", lost)
	}
}
