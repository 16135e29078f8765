package metrics

import (
	"strings"
	"sync"
	"time"

	gometrics "github.com/hashicorp/go-metrics/compat"
	"github.com/prometheus/client_golang/prometheus"
)

// raftCollectors returns what hashicorp/raft reports of itself. The library has one sink for the whole
// process, so every server in it shows the same series, and none does if the program has its own sink.
var raftCollectors = sync.OnceValue(func() []prometheus.Collector {
	if current := gometrics.Default(); current.FilterDefault || current.TimerGranularity != 0 {
		return nil
	}
	sink := newRaftSink()
	// Raft reports some times in milliseconds whatever this says.
	if _, err := gometrics.NewGlobal(&gometrics.Config{FilterDefault: true, TimerGranularity: time.Millisecond}, sink); err != nil {
		return nil
	}
	return sink.collectors
})

// raftSink takes a chosen few of the library's keys. The stock Prometheus sink flattens a key and locks
// a summary several times for each commit, labels series with peer ids that never recur, and would let
// an upgrade of the library rename them.
type raftSink struct {
	gometrics.BlackholeSink
	takers     map[raftKey]func(float64)
	collectors []prometheus.Collector
}

// raftKey is a key's parts, in a form that can be looked up without joining them.
type raftKey [4]string

func newRaftSink() *raftSink {
	s := &raftSink{takers: map[raftKey]func(float64){}}
	s.timer("raft.commitTime", "berth_raft_commit_duration_seconds", "Time from dispatching an entry until a majority had it.", ioBuckets)
	s.timer("raft.boltdb.storeLogs", "berth_raft_log_write_duration_seconds", "Time to write entries to the disk.", ioBuckets)
	s.timer("raft.fsm.applyBatch", "berth_raft_apply_duration_seconds", "Time to apply the entries that were committed together.", cpuBuckets)
	s.timer("raft.replication.appendEntries.rpc", "berth_raft_replication_duration_seconds", "Time for a follower to take entries.", ioBuckets)
	s.timer("raft.leader.lastContact", "berth_raft_follower_silence_seconds", "Time since the leader heard from a follower, at each check of its lease.", ioBuckets)
	s.timer("raft.snapshot.persist", "berth_raft_snapshot_write_duration_seconds", "Time to write a snapshot.", snapshotBuckets)
	s.timer("raft.replication.installSnapshot", "berth_raft_snapshot_send_duration_seconds", "Time for a follower to take a snapshot.", snapshotBuckets)
	s.timer("raft.fsm.restore", "berth_raft_snapshot_restore_duration_seconds", "Time to load a snapshot.", snapshotBuckets)
	s.counters("berth_raft_role_changes_total", "Times that a role was taken up.", "role", map[string]string{
		"raft.state.follower": "follower", "raft.state.candidate": "candidate", "raft.state.leader": "leader",
	})
	s.counters("berth_raft_timeouts_total", "Times that a follower gave up on its leader, or a leader on its majority.", "timeout", map[string]string{
		"raft.transition.heartbeat_timeout": "heartbeat", "raft.transition.leader_lease_timeout": "lease",
	})
	return s
}

func (s *raftSink) timer(key, name, help string, buckets []float64) {
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help + process, Buckets: buckets})
	s.collectors = append(s.collectors, histogram)
	s.takers[keyOf(strings.Split(key, "."))] = func(milliseconds float64) { histogram.Observe(milliseconds / 1000) }
}

func (s *raftSink) counters(name, help, label string, valueByKey map[string]string) {
	vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help + process}, []string{label})
	s.collectors = append(s.collectors, vector)
	for key, value := range valueByKey {
		s.takers[keyOf(strings.Split(key, "."))] = vector.WithLabelValues(value).Add
	}
}

// keyOf returns the zero key, which nothing takes, for one with too many parts.
func keyOf(parts []string) (key raftKey) {
	if len(parts) <= len(key) {
		copy(key[:], parts)
	}
	return key
}

func (s *raftSink) AddSampleWithLabels(key []string, value float32, _ []gometrics.Label) {
	if take := s.takers[keyOf(key)]; take != nil {
		take(float64(value))
	}
}

func (s *raftSink) IncrCounterWithLabels(key []string, value float32, labels []gometrics.Label) {
	s.AddSampleWithLabels(key, value, labels)
}
