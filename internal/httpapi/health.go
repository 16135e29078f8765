package httpapi

import (
	"net/http"

	"github.com/berth/berth/internal/httpapi/forward"
)

type health struct {
	OK bool `json:"ok"`
}

func (*API) healthz(c *call) error { return c.respond(http.StatusOK, health{true}) }

func (a *API) readyz(c *call) error {
	if !a.catchUp(c) {
		c.refuse(forward.NoQuorum()) // an answer and not a failure, so it is left out of the metrics
		return nil
	}
	return c.respond(http.StatusOK, health{true})
}
