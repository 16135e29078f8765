package httpapi_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/spec"
)

const bothReady = `{"reports": [{"id": 1, "health": "ready"}, {"id": 2, "health": "ready"}]}`

func (c *caller) wantServing(want int) {
	c.t.Helper()
	if got := must(c.admin.Placements(c.t.Context(), client.Serving())).Items; len(got) != want {
		c.t.Errorf("%d placements should serve: %+v", want, got)
	}
}

func TestAnAgentReportsOnlyOnItsOwnHost(t *testing.T) {
	t.Parallel()
	callers := startWithCallers(t)
	agent := callers["agent-of-h1"]
	for _, route := range []string{"POST /v1/reports", "POST /v1/reports?dryRun=true"} {
		if status, answer := agent.send(route, bothReady); status != 403 || !strings.Contains(answer, "reports[1].id") {
			t.Errorf("%s: got %d %s", route, status, answer)
		}
	}
	agent.wantServing(0)
	agent.want(200, "POST /v1/reports", `{"reports": [{"id": 1, "health": "ready"}, {"id": 99, "health": "ready"}]}`)
	agent.wantServing(1)
	callers["agent-of-any"].want(200, "POST /v1/reports", bothReady)
	agent.wantServing(2)

	callers["admin"].want(200, "PATCH /v1/workloads/on-h2", `{"stopTimeout": "1h"}`)
	callers["admin"].want(200, "DELETE /v1/workloads/on-h2", "")
	const stopped = `{"reports": [{"id": 2, "health": "stopped"}]}`
	agent.want(403, "POST /v1/reports", stopped)
	if h := must(agent.admin.Host(t.Context(), "h2")); len(h.Status.Stopping) != 1 {
		t.Errorf("another host's agent ended the stopping: %+v", h.Status)
	}
	callers["agent-of-h2"].want(200, "POST /v1/reports", stopped)
}

func TestReportsThatAreRefusedOrOnlyTriedChangeNothing(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	c.want(201, "PUT /v1/hosts/h", `{"agentless": true}`)
	c.want(201, "PUT /v1/workloads/w", `{"replicas": 2}`)
	many := func(n int) string {
		return `{"reports": [` + strings.Repeat(`{"id": 1, "health": "ready"},`, n-1) + `{"id": 2, "health": "ready"}]}`
	}
	c.want(400, "POST /v1/reports", `{"reports": [{"id": 1, "health": "ready"}, {"id": 2, "health": "fine"}]}`)
	c.want(400, "POST /v1/reports", `{"reports": [{"id": 1, "health": "ready", "host": "h"}]}`)
	c.want(400, "POST /v1/reports", many(spec.MaxReports+1))
	c.want(413, "POST /v1/reports", bothReady+strings.Repeat(" ", 1<<20))
	c.want(400, "GET /v1/placements?serving=perhaps", "")
	reports := []api.HealthReport{{ID: 1, Health: api.HealthReady}}
	if tried := must(c.admin.Report(t.Context(), reports, client.DryRun())); len(tried.Events) != 1 || !tried.Events[0].Placement.Serving {
		t.Errorf("a dry run gave %+v", tried)
	}
	c.wantServing(0)

	c.want(200, "POST /v1/reports", many(spec.MaxReports))
	c.wantServing(2)
	before := must(c.admin.Status(t.Context())).Revision
	if repeat := must(c.admin.Report(t.Context(), reports)); repeat.Revision != before || len(repeat.Events) != 0 {
		t.Errorf("a repeat made a revision after %d: %+v", before, repeat)
	}
}
