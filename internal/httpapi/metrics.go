package httpapi

import (
	"net/http"

	"github.com/berth/berth/api"
)

const metricsPath = "/metrics"

// scrape speaks for this server alone, so it needs no quorum.
func (a *API) scrape(c *call) error {
	a.metrics.ServeHTTP(writerOf{c.w, c}, c.r)
	return nil
}

// refuse answers with a problem, and counts it unless that would mislead.
func (a *API) refuse(c *call, p *api.Problem) {
	switch {
	case c.r.Header.Get(forwardedHeader) != "" && !isPassedOn(p.Status): // its first server tries again, or counts it
	case c.dryRun && p.Status == http.StatusConflict: // the caller only asked what would happen
	default:
		a.metrics.Refused(p)
	}
	c.refuse(p)
}

// isPassedOn reports whether a server hands the leader's answer to its caller as it is.
func isPassedOn(status int) bool {
	return status != http.StatusMisdirectedRequest && status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable
}
