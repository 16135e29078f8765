package httpapi

import (
	"net/http"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/httpapi/forward"
)

const metricsPath = "/metrics"

// scrape reports on this server alone, so it needs no quorum.
func (a *API) scrape(c *call) error {
	a.metrics.ServeHTTP(deadlineWriter{c.w, c}, c.r)
	return nil
}

// refuse answers with a problem, and counts it unless that would mislead.
func (a *API) refuse(c *call, p *api.Problem) {
	switch {
	case forward.Origin(c.r) != "" && !forward.IsRelayed(p.Status): // the forwarding server retries it, or counts it
	case c.dryRun && p.Status == http.StatusConflict: // the caller only asked what would happen
	default:
		a.metrics.Refused(p)
	}
	c.refuse(p)
}
