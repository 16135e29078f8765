package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	writerHeld = newGauge("berth_writer_held_seconds", "How long one request or task has kept the writer from others, or 0 if under a second."+own, "by")
	setAside   = newGauge("berth_writer_set_aside_tasks", "Background tasks that failed from a bug, and that this leader no longer tries."+own)
)

// Writer is what is wrong with this server's writer. It is zero on a follower.
type Writer struct {
	HeldFor time.Duration
	// HeldBy is a route or a kind of work, and so is one of a fixed few.
	HeldBy   string
	SetAside int
}

type writer struct{ read func() Writer }

func (writer) Describe(to chan<- *prometheus.Desc) { describe(to, writerHeld, setAside) }

func (w writer) Collect(to chan<- prometheus.Metric) {
	now := w.read()
	to <- writerHeld.at(now.HeldFor.Seconds(), cmp.Or(now.HeldBy, "nothing"))
	to <- setAside.at(float64(now.SetAside))
}
