package leader

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/engine"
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

func TestHostsThatAreStillReturningAreNotLostAsTheBrakeComesOff(t *testing.T) {
	cluster := enginetest.New(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		cluster.Do("register " + name)
	}
	cluster.Do("suspect a b c")
	now := time.Now()
	l := newLiveness(10*time.Second, 30*time.Second, func() time.Time { return now })
	lostWithin := func(d time.Duration) int {
		cluster.Commit()
		for end := now.Add(d); now.Before(end); now = now.Add(l.tickInterval()) {
			l.hear("a")
			l.hear("d")
			l.sweep(cluster.State())
		}
		hosts, _, _ := l.next(cluster.State())
		return len(hosts)
	}
	if lost := lostWithin(time.Hour); lost != 0 {
		t.Fatalf("%d hosts were lost under the brake", lost)
	}
	cluster.Do("heartbeat a")
	if soon, later := lostWithin(9*time.Second), lostWithin(2*time.Second); soon != 0 || later != 2 {
		t.Errorf("%d hosts were lost as the brake came off, and %d a period later", soon, later)
	}
}

func TestReleasingTheBrakeLosesMoreHostsThanOneRevisionTakes(t *testing.T) {
	cluster := enginetest.New(t)
	var names []string
	for i := range engine.MaxSilentHosts + 5 {
		names = append(names, fmt.Sprint("h", i))
		cluster.Do("register " + names[i])
	}
	cluster.Do("suspect " + strings.Join(names, " "))
	cluster.Do("release-brake")
	cluster.Commit()
	l := newLiveness(10*time.Second, 30*time.Second, time.Now) // as under a new leader
	l.sweep(cluster.State())
	if hosts, stage, _ := l.next(cluster.State()); cluster.State().Braked() || len(hosts) != 5 || stage != state.Lost {
		t.Errorf("%d hosts are left to lose", len(hosts))
	}
}
