package attention

import (
	"cmp"
	"sync"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

const (
	// A census that takes longer than quickCensus is kept for restFactor times as long, up to maxRest. So callers who
	// poll a large and busy cluster cannot take much of a core.
	quickCensus = 5 * time.Millisecond
	restFactor  = 20
	maxRest     = 5 * time.Second

	// unreported stands for the version of an agent of the first release.
	unreported = "unreported"
)

// census is what takes a pass over the hosts and the workloads. None is needed over the placements.
type census struct {
	lost, cloned, pending, stuck tally
	pendingReplicas              int
	agents                       map[string]int // by version
}

// cache keeps the last census.
type cache struct {
	mu        sync.Mutex
	revision  uint64
	last      census
	keepUntil time.Time
}

func (c *cache) of(st *state.State) census {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began := time.Now(); st.Revision != c.revision && !began.Before(c.keepUntil) {
		c.revision, c.last = st.Revision, takeCensus(st)
		if took := time.Since(began); took > quickCensus {
			c.keepUntil = time.Now().Add(min(restFactor*took, maxRest))
		}
	}
	return c.last
}

func takeCensus(st *state.State) census {
	c := census{agents: map[string]int{}}
	for h := range st.Hosts() {
		c.countHost(h)
	}
	for w := range st.Workloads() {
		if r := w.Rollout; r != nil && r.Phase != state.Rolling && r.Phase != state.Complete {
			c.stuck.add(w.Name, w.Shown())
		}
	}
	// Only a scheduler knows which hosts are owed a per-host replica, and it costs a pass to build.
	explainer := sync.OnceValue(func() *scheduler.Scheduler { return scheduler.New(st.Fork()) })
	for w := range st.Waiting() {
		pending := st.Wanted(w) - st.Progress(w.Name).Placed
		if w.Spec.PerHost {
			pending = explainer().Pending(w)
		}
		if pending > 0 {
			c.pendingReplicas += pending
			c.pending.add(w.Name, w.Shown())
		}
	}
	return c
}

func (c *census) countHost(h *state.Host) {
	if h.Liveness() == state.Lost {
		c.lost.add(h.Name, h.Name)
		return
	}
	if h.Cloned() {
		c.cloned.add(h.Name, h.Name)
	}
	if h.Reported == nil || h.Reported.Agentless {
		return
	}
	// A program of the user's own may register hosts too, and has no version to compare.
	version, _ := h.Reported.Facts.Get(spec.VersionFact)
	if _, detected := h.Reported.Facts.Get(spec.ArchFact); detected || version != "" {
		c.agents[cmp.Or(version, unreported)]++
	}
}
