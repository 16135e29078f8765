package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type batches struct{ answered, requests prometheus.Counter }

func newBatches(factory promauto.Factory) *batches {
	return &batches{
		answered: factory.NewCounter(prometheus.CounterOpts{Name: "berth_batches_total", Help: "Calls of /v1/batch that were decided." + shared}),
		requests: factory.NewCounter(prometheus.CounterOpts{Name: "berth_batched_requests_total", Help: "Requests in those batches, whatever their outcome." + shared}),
	}
}

// Batched counts a call of /v1/batch that this server decided.
func (b *batches) Batched(requests int) {
	b.answered.Inc()
	b.requests.Add(float64(requests))
}
