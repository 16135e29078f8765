package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// A back-off lasts firstBackoff, and doubles with each failure on the host. After a handover has timed
// out it lasts at least as long as that did, or two bad hosts could take turns for ever.
const (
	firstBackoff        = 30 * time.Second
	maxBackoffDoublings = 5
	maxBackoffs         = 256 // for each workload; the oldest is forgotten
)

// backOff keeps a workload's new placements off a host for a time.
func (s *Scheduler) backOff(workload, host string, waited time.Duration) {
	w, b := *s.st.Workload(workload), state.Backoff{Host: host}
	w.Backoffs = slices.Clone(w.Backoffs)
	if i := slices.IndexFunc(w.Backoffs, func(old state.Backoff) bool { return old.Host == host }); i >= 0 {
		b.Failures = w.Backoffs[i].Failures
		w.Backoffs = slices.Delete(w.Backoffs, i, i+1)
	}
	span := max(firstBackoff, waited) << min(b.Failures, maxBackoffDoublings)
	b.Failures, b.Until = b.Failures+1, s.rev.now+span.Milliseconds()
	w.Backoffs = append(w.Backoffs[max(0, len(w.Backoffs)+1-maxBackoffs):], b)
	s.replaceWorkload(workload, &w, &note{cause: state.Failed, message: fmt.Sprintf("a placement failed on %s, which is backed off for %s", host, span)})
	s.wakeAt(workload, b.Until)
}

// endBackoffs ends those whose time has run out.
func (s *Scheduler) endBackoffs(w *state.Workload) {
	if w.Backoffs == nil {
		return
	}
	next := *w
	next.Backoffs = slices.Clone(w.Backoffs)
	var ended []string
	for i, b := range w.Backoffs {
		if b.Until > s.rev.now {
			s.wakeAt(w.Name, b.Until)
		} else if b.InForce() {
			next.Backoffs[i].Until, ended = 0, append(ended, b.Host)
		}
	}
	if ended != nil {
		s.replaceWorkload(w.Name, &next, &note{cause: state.Expired, message: "the back-off has ended on " + spec.Abridge(strings.Join(ended, ", "))})
	}
}

// forgive forgets a workload's back-off from a host that is asked for by name.
func (s *Scheduler) forgive(workload, host string) {
	w := *s.st.Workload(workload)
	if i := slices.IndexFunc(w.Backoffs, func(b state.Backoff) bool { return b.Host == host && b.InForce() }); i >= 0 {
		w.Backoffs = spec.OrNil(slices.Delete(slices.Clone(w.Backoffs), i, i+1))
		s.replaceWorkload(workload, &w, &note{cause: state.Expired, message: "the back-off has ended on " + host + ", which was asked for"})
		s.wake(&w)
	}
}

func (f *fleet) backedOff(w *state.Workload) (hosts bitset) {
	for _, b := range w.Backoffs {
		if at, ok := f.slots[b.Host]; ok && b.InForce() {
			hosts.set(at, true)
		}
	}
	return hosts
}

// Fail takes note that a placement cannot run on its host. Settle tries its replica elsewhere.
func (s *Scheduler) Fail(p *state.Placement, message string) {
	if p.Starting() {
		s.failHandover(p.Workload, 0, message)
		return
	}
	s.backOff(p.Workload, p.Host, 0)
	s.displace(p, note{cause: state.Failed, message: message}, false)
}
