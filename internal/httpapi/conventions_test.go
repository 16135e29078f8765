package httpapi_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/berth/berth/internal/httpapi"
)

func TestAStarAsksWhetherTheObjectExists(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	for _, put := range []string{"PUT /v1/workloads/w", "PUT /v1/hosts/h", "PUT /v1/teams/t"} {
		c.want(412, put, "{}", "If-Match", "*")
		c.want(201, put, "{}", "If-None-Match", "*", "Idempotency-Key", put)
		c.want(201, put, "{}", "If-None-Match", "*", "Idempotency-Key", put)
		c.want(422, put, "{}", "Idempotency-Key", put)
		c.want(412, put, "{}", "If-None-Match", "*")
		c.want(200, put, "{}", "If-Match", "*")
		c.want(400, put, "{}", "If-None-Match", `"1"`)
		c.want(400, put, "{}", "If-None-Match", "*", "If-Match", "*")
	}
	c.want(412, "POST /v1/hosts/h/register", "", "If-None-Match", "*")
	for _, header := range []string{"If-Match", "If-None-Match"} {
		for route, body := range map[string]string{
			"POST /v1/placements": "{}", "POST /v1/batch": `{"requests": []}`, "DELETE /v1/tokens/a": "", "DELETE /v1/peers/s9": "",
		} {
			if status, answer := c.send(route, body, header, "*"); status != http.StatusBadRequest || !strings.Contains(answer, `"field":"`+header) {
				t.Errorf("%s with %s: %d %s", route, header, status, answer)
			}
		}
	}
}

func TestHeadIsAnsweredAsGetIsForEveryCaller(t *testing.T) {
	t.Parallel()
	callers := startWithCallers(t)
	for _, route := range append(httpapi.Routes(), "GET /v1/workloads/on-h1") {
		path, isRead := strings.CutPrefix(strings.NewReplacer("{name}", "h1", "{id}", "1").Replace(route), "GET ")
		if !isRead || strings.HasPrefix(path, "/internal/") || path == "/readyz" { // whose answer depends on how busy the machine is
			continue
		}
		for _, name := range []string{"nobody", "agent-of-h2", "admin"} {
			status, _ := callers[name].send("GET "+path, "")
			callers[name].want(status, "HEAD "+path, "")
		}
	}
	// The second request shares the first one's connection, so it would hang if the stream stayed open.
	callers["admin"].want(200, "HEAD /v1/events?follow=true", "")
	callers["admin"].want(405, "HEAD /v1/apply", "")
}

func TestAPatchKeepsTheNullsInsideArrays(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	c := r.caller(nil, "")
	c.want(201, "PUT /v1/workloads/w", `{"data": {"gone": 1}}`)
	c.want(200, "PATCH /v1/workloads/w", `{"data": {"gone": null, "list": [null, {"a": null}]}, "rules": [{"host": "a", "near": null, "soft": null}]}`)
	if w := must(r.admin.Workload(t.Context(), "w")); string(w.Data) != `{"list":[null,{"a":null}]}` || len(w.Rules) != 1 {
		t.Errorf("the data is %s, and the rules are %+v", w.Data, w.Rules)
	}
}
