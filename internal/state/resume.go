package state

import (
	"cmp"
	"errors"
	"time"
)

const (
	// maxFloor leaves room to count on below 2^53, the largest whole number that every JSON reader keeps.
	maxFloor = 1<<53 - 1<<48
	// blindLeap is how far the counters jump when the clock is behind them, and so says nothing.
	blindLeap = 1 << 32
)

// ClusterOr returns the id that agents know the cluster by, given the one that it formed with.
func (c Counters) ClusterOr(formed string) string { return cmp.Or(c.Cluster, formed) }

// WithoutEvents returns a copy that keeps no revisions for watchers.
func (s *State) WithoutEvents() *State {
	f := s.Fork()
	f.log, f.logWeight = newMap[uint64, *Revision](), 0
	return f
}

// Resumed returns a copy to carry on from after a restore or a recovery, in place of the state that
// has the counters replaced.
//
// A cluster that is gone may have counted past both. So revisions and placement ids go on from the
// time in microseconds, which no cluster counts fast enough to have reached.
func (s *State) Resumed(cluster string, replaced Counters, now time.Time) (*State, error) {
	issued := max(s.Revision, s.LastPlacement, replaced.Revision, replaced.LastPlacement)
	floor := uint64(max(0, now.UnixMicro()))
	if floor <= issued {
		floor = issued + blindLeap
	}
	if max(issued, floor) > maxFloor {
		return nil, errors.New("revisions and ids would come too close to 2^53; check this machine's clock")
	}
	f := s.WithoutEvents()
	f.Cluster, f.Restored, f.Revision, f.LastPlacement = cluster, floor, floor, floor
	return f, nil
}
