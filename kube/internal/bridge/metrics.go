package bridge

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

type metrics struct {
	// ready says that the Nodes and bound pods are recorded, and pods are being scheduled.
	ready                                   atomic.Bool
	waiting                                 atomic.Int64
	bound, takenOver, withdrawn, conditions atomic.Int64
	sessions, writes, lostRaces             atomic.Int64
	berthErrors, kubeErrors                 atomic.Int64
}

// Handler serves /healthz, /readyz and /metrics. None of them names a pod or a Node.
func (b *Bridge) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !b.metrics.ready.Load() {
			http.Error(w, "the Nodes and bound pods are not all recorded in Berth yet", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		b.writeMetrics(w)
	})
	return mux
}

func (b *Bridge) writeMetrics(w io.Writer) {
	put := func(name string, value int64, help string) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(w, "# HELP berth_kube_%[1]s %[2]s\n# TYPE berth_kube_%[1]s %[3]s\nberth_kube_%[1]s %[4]d\n", name, help, kind, value)
	}
	m, ready := &b.metrics, int64(0)
	if m.ready.Load() {
		ready = 1
	}
	put("ready", ready, "1 once the Nodes and bound pods are recorded.")
	put("pending_pods", m.waiting.Load(), "Unbound pods of this scheduler.")
	put("bindings_total", m.bound.Load(), "Pods that this replica bound.")
	put("takeovers_total", m.takenOver.Load(), "Pods that this replica bound in place of another.")
	put("withdrawals_total", m.withdrawn.Load(), "Placements that were taken back before the pod was bound.")
	put("conditions_total", m.conditions.Load(), "Times that a pending pod was told why it waits.")
	put("starts_total", m.sessions.Load(), "Times that both sides were listed.")
	put("berth_writes_total", m.writes.Load(), "Writes that Berth took.")
	put("lost_races_total", m.lostRaces.Load(), "Writes to either side that another writer came before.")
	put("berth_errors_total", m.berthErrors.Load(), "Writes to Berth that failed.")
	put("api_server_errors_total", m.kubeErrors.Load(), "Requests to the API server that failed.")
	if b.labels != nil {
		counts := b.labels.Counts()
		put("node_patches_total", int64(counts.Patches), "Writes of labels and taints to Nodes.")
		put("node_patch_errors_total", int64(counts.Failures), "Writes to Nodes that failed.")
		put("unwritable_declarations", int64(counts.Unwritable), "Declared labels and taints that cannot be written.")
	}
}
