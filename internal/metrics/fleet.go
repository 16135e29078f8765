package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

var (
	hosts               = newGauge("berth_cluster_hosts", "Hosts."+alike, "state", "availability")
	workloads           = newGauge("berth_cluster_workloads", "Workloads."+alike)
	placements          = newGauge("berth_cluster_placements", "Placements, with both halves of a handover."+alike)
	pendingReplicas     = newGauge("berth_cluster_pending_replicas", "Replicas that have no host."+alike)
	unreachableReplicas = newGauge("berth_cluster_unreachable_replicas", "Replicas that are still placed on a lost host."+alike)
	brake               = newGauge("berth_cluster_brake", "1 while so many hosts are silent that none is marked lost."+alike)
)

// fleet reports on the committed state, which it reads without a word to the writer.
type fleet struct {
	committed *state.Published

	mu   sync.Mutex // also keeps scrapes from taking more than one core between them
	last census
}

// census holds the figures that take a pass over the hosts and the waiting workloads.
type census struct {
	revision             uint64
	hosts                [len(view.HostStates)][len(view.Availabilities)]int
	pending, unreachable int
}

func (*fleet) Describe(to chan<- *prometheus.Desc) {
	describe(to, hosts, workloads, placements, pendingReplicas, unreachableReplicas, brake)
}

func (f *fleet) Collect(to chan<- prometheus.Metric) {
	st, counted := f.current()
	for liveness, row := range counted.hosts {
		for availability, count := range row {
			to <- hosts.at(float64(count), string(view.HostStates[liveness]), string(view.Availabilities[availability]))
		}
	}
	to <- workloads.at(float64(st.WorkloadCount()))
	to <- placements.at(float64(st.PlacementCount()))
	to <- pendingReplicas.at(float64(counted.pending))
	to <- unreachableReplicas.at(float64(counted.unreachable))
	to <- brake.at(oneIf(st.Braked()))
}

func (f *fleet) current() (*state.State, census) {
	f.mu.Lock()
	defer f.mu.Unlock()
	st, _ := f.committed.State()
	if st.Revision != f.last.revision {
		f.last = takeCensus(st)
	}
	return st, f.last
}

func takeCensus(st *state.State) census {
	c := census{revision: st.Revision}
	for h := range st.Hosts() {
		c.hosts[h.Liveness()][h.Availability]++
	}
	// Only a scheduler knows which hosts are owed a per-host replica, and it costs a pass to build.
	explainer := sync.OnceValue(func() *scheduler.Scheduler { return scheduler.New(st.Fork()) })
	for w := range st.Waiting() {
		progress := st.Progress(w.Name)
		c.unreachable += progress.Unreachable
		if w.Spec.PerHost {
			c.pending += explainer().Pending(w)
		} else {
			c.pending += st.Wanted(w) - progress.Placed
		}
	}
	return c
}
