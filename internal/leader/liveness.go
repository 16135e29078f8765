package leader

import (
	"maps"
	"sync"
	"time"

	"github.com/berth/berth/internal/state"
)

const (
	heartbeatsPerPeriod = 4
	sweepsPerPeriod     = 40
	// maxSweepsMissed is how long a gap between sweeps may count as the hosts' silence.
	maxSweepsMissed = 8
)

// liveness knows how long each host has been silent in this term.
//
// It keeps its own clock, which starts with the term and stands still while the leader does. So
// neither an election nor a frozen leader is held against the hosts.
type liveness struct {
	period time.Duration
	wall   func() time.Time

	mu        sync.Mutex
	lastSweep time.Time
	elapsed   time.Duration // the clock at lastSweep
	heard     map[string]time.Duration
}

func newLiveness(suspectAfter time.Duration, wall func() time.Time) *liveness {
	return &liveness{period: suspectAfter, wall: wall, lastSweep: wall(), heard: map[string]time.Duration{}}
}

func (l *liveness) sweepInterval() time.Duration { return l.period / sweepsPerPeriod }

func (l *liveness) clock(now time.Time) time.Duration {
	return l.elapsed + min(now.Sub(l.lastSweep), maxSweepsMissed*l.sweepInterval())
}

func (l *liveness) hear(host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard[host] = l.clock(l.wall())
}

// restart begins every host's period afresh.
func (l *liveness) restart() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastSweep, l.elapsed = l.wall(), 0
	clear(l.heard)
}

// overdue returns the hosts that should now become suspect, and the suspects that should be lost.
func (l *liveness) overdue(st *state.State, suspectAfter, lostAfter time.Duration) (suspect, lost []*state.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.wall()
	l.elapsed, l.lastSweep = l.clock(now), now
	for h := range st.Hosts() {
		if h.Agent == state.Ready && l.elapsed-l.heard[h.Name] >= suspectAfter {
			suspect = append(suspect, h)
		} else if h.Agent == state.Suspect && l.elapsed-l.heard[h.Name] >= lostAfter {
			lost = append(lost, h)
		}
	}
	if len(l.heard) > st.HostCount() {
		maps.DeleteFunc(l.heard, func(name string, _ time.Duration) bool { return st.Host(name) == nil })
	}
	return suspect, lost
}
