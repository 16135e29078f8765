package httpapi

import "net/http"

type health struct {
	OK bool `json:"ok"`
}

func (*API) healthz(c *call) error { return c.respond(http.StatusOK, health{true}) }

func (a *API) readyz(c *call) error {
	if !a.catchUp(c) {
		c.refuse(unavailable(false)) // not counted, since it answers the question
		return nil
	}
	return c.respond(http.StatusOK, health{true})
}
