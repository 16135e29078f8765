package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// A back-off lasts firstBackoff, or the workload's handover if that is longer, and doubles with each
// failure on the host.
const (
	firstBackoff        = 30 * time.Second
	maxBackoffDoublings = 5
	maxBackoffs         = 256 // for each workload; the oldest is forgotten
)

// backOff keeps a workload's new placements off a host for a time.
func (s *Scheduler) backOff(workload, host string) {
	w, b := *s.st.Workload(workload), state.Backoff{Host: host}
	w.Backoffs = slices.Clone(w.Backoffs)
	if i := slices.IndexFunc(w.Backoffs, func(old state.Backoff) bool { return old.Host == host }); i >= 0 {
		b.Failures = w.Backoffs[i].Failures
		w.Backoffs = slices.Delete(w.Backoffs, i, i+1)
	}
	span := max(firstBackoff, w.Spec.Handover) << min(b.Failures, maxBackoffDoublings)
	b.Failures, b.Until = b.Failures+1, s.rev.now+span.Milliseconds()
	w.Backoffs = append(w.Backoffs[max(0, len(w.Backoffs)+1-maxBackoffs):], b)
	s.replaceWorkload(workload, &w, &note{cause: state.Failed, message: fmt.Sprintf("it is backed off %s for %s", host, span)})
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
		s.replaceWorkload(w.Name, &next, &note{cause: state.Expired, message: "it is no longer backed off " + spec.Abridge(strings.Join(ended, ", "))})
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
		s.failHandover(p.Workload, message)
		return
	}
	s.backOff(p.Workload, p.Host)
	s.displace(p, note{cause: state.Failed, message: message}, false)
}
