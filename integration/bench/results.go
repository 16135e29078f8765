package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	berth        = "Berth"
	berthWithTLS = "Berth with TLS"
)

// measure is one row of the results.
type measure struct{ name, unit string }

func (m measure) higherIsBetter() bool { return m.unit == "/s" }

// The measures that peers share with Berth.
var (
	bulk          = measure{"Bulk", "/s"}
	spread        = measure{"Bulk with zone spread", "/s"}
	single        = measure{"Single requests, 64 clients", "/s"}
	coalesced     = measure{"Single requests, 64 callers of one Go client", "/s"}
	singleCPU     = measure{"Single requests, CPU of the three servers for each", "µs"}
	idleLatency   = measure{"Idle latency, p50", "ms"}
	spacedLatency = measure{"Idle latency 20 ms apart, p50", "ms"}
	killPause     = measure{"Pause after kill -9", "ms"}
	freezePause   = measure{"Pause after a freeze", "ms"}
	bulkMemory    = measure{"Memory per server after bulk", "MiB"}
)

// results has each system's samples of each measure.
type results map[measure]map[string][]float64

func (r results) add(system string, m measure, value float64) {
	if r[m] == nil {
		r[m] = map[string][]float64{}
	}
	r[m][system] = append(r[m][system], value)
	fmt.Fprintf(os.Stderr, "%s  %s: %s %s\n", system, m.name, figure(value, m.unit), m.unit)
}

func (r results) hasPeers() bool { return len(r[bulk]) > 1 }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func figure(value float64, unit string) string {
	if value < 10 || unit == "%" {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

func (r results) print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tSYSTEM\tMEDIAN\tRANGE\tRUNS\tBERTH ÷ PEER")
	for _, m := range slices.SortedFunc(maps.Keys(r), func(a, b measure) int { return strings.Compare(a.name, b.name) }) {
		for _, system := range slices.Sorted(maps.Keys(r[m])) {
			samples, ratio := r[m][system], ""
			if ours := r[m][berth]; system != berth && ours != nil {
				ratio = fmt.Sprintf("%.3g", median(ours)/median(samples))
			}
			fmt.Fprintf(table, "%s\t%s\t%s %s\t%s-%s\t%d\t%s\n",
				m.name, system, figure(median(samples), m.unit), m.unit, figure(slices.Min(samples), m.unit), figure(slices.Max(samples), m.unit), len(samples), ratio)
		}
	}
	_ = table.Flush()
}
