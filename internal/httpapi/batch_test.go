package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/localcluster"
)

// item takes "METHOD PATH", and returns a request of a batch. More fields may follow.
func item(route, body string, fields ...string) string {
	method, path, _ := strings.Cut(route, " ")
	if body != "" {
		fields = append(fields, `"body": `+body)
	}
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"method": %q, "path": %q`, method, path)), ", ") + "}"
}

func batchOf(items ...string) string { return `{"requests": [` + strings.Join(items, ",") + "]}" }

// batch sends a batch, and fails the test unless its requests get these statuses.
func (c *caller) batch(query, body string, statuses []int, headers ...string) []api.BatchResponse {
	c.t.Helper()
	status, answer := c.send("POST /v1/batch"+query, body, headers...)
	var result api.BatchResult
	if err := json.Unmarshal([]byte(answer), &result); status != http.StatusOK || err != nil {
		c.t.Fatalf("got %d %.300s: %v", status, answer, err)
	}
	var got []int
	for _, r := range result.Responses {
		got = append(got, r.Status)
	}
	if statuses != nil && !slices.Equal(got, statuses) {
		c.t.Fatalf("got %v, want %v: %.3000s", got, statuses, answer)
	}
	return result.Responses
}

// sendInBatch is send for a request with an idempotency key, as the only one of a batch.
func (c *caller) sendInBatch(route, body string, keyHeader ...string) (status int, answer string) {
	only := c.batch("", batchOf(item(route, body, fmt.Sprintf(`"key": %q`, keyHeader[1]))), nil)[0]
	return only.Status, string(only.Body)
}

func TestABatchIsDecidedInOrderAndItsRetryChangesNothing(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	batch := batchOf(
		item("POST /v1/hosts/h/heartbeat", ""),
		item("POST /v1/hosts/h/register", `{"resources": {"cpu": 1}}`, `"ifMatch": 0`),
		item("POST /v1/hosts/h/heartbeat", "null"),
		item("PUT /v1/workloads/a", `{"resources": {"cpu": 1}}`, `"ifMatch": 0`, `"key": "first"`),
		item("PUT /v1/workloads/a", "{}", `"ifMatch": 0`),
		item("POST /v1/placements", `{"resources": {"cpu": 1}}`),
		item("POST /v1/hosts/h/drain?dryRun=true", ""),
		item("DELETE /v1/placements/1", ""),
		item("POST /v1/placements", `{"resources": {"cpu": 1}, "labels": {"a": "b"}, "name": "b"}`),
		item("PATCH /v1/workloads/b", `{"labels": {"a": null}}`),
		item("POST /v1/hosts/gone/register", `{"agentless": true}`),
		item("DELETE /v1/hosts/gone", ""),
	)
	want := []int{404, 200, 200, 201, 412, 409, 200, 200, 201, 200, 200, 200}
	c.batch("", batch, want, "Idempotency-Key", "k")
	revision := must(c.admin.Hosts(t.Context())).Revision

	want[0] = 200 // a heartbeat is not remembered
	c.batch("", batch, want, "Idempotency-Key", "k")
	c.want(201, "PUT /v1/workloads/a", `{"resources": {"cpu": 1}}`, "If-Match", `"0"`, "Idempotency-Key", "first")
	c.batch("", batchOf(item("DELETE /v1/workloads/b", "", `"key": "first"`)), []int{422})
	c.batch("?dryRun=true", batchOf(item("DELETE /v1/workloads/b?dryRun=false", ""), item("DELETE /v1/workloads/b", "")), []int{200, 200})
	if now := must(c.admin.Hosts(t.Context())).Revision; now != revision {
		t.Errorf("retries and dry runs took the revision from %d to %d", revision, now)
	}
	if _, page := c.send("GET /metrics", ""); !strings.Contains(page, "berth_batches_total 4\n") || !strings.Contains(page, "berth_batched_requests_total 27\n") ||
		!strings.Contains(page, `berth_refusals_total{code="precondition-failed"} 2`) {
		t.Error("the batches, their requests or their refusals are miscounted")
	}
}

func TestABadRequestInABatchFailsAlone(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	const put = "PUT /v1/workloads/w"
	for bad, status := range map[string]int{
		"7": 400, "null": 400, "{}": 400, `{"path": "/v1/hosts/h"}`: 400,
		item(put, "{}", `"ifMatch": "x"`): 400, item(put, "{}", `"ifmatch": 1`): 400, item(put, "{}", `"key": "`+strings.Repeat("k", 257)+`"`): 400,
		item(put, `{"replicas": 1, "replicas": 2}`): 400, item(put, "{\"stack\": \"\xff\"}"): 400, item(put, ""): 400, item(put+"?nonsense=1", "{}"): 400,
		item(put, `{"ports": [`+strings.Repeat("1,", 50_000)+`1]}`): 400, item(put, `{"data": "`+strings.Repeat("x", 1<<20)+`"}`): 413,
		item("PUT /v1/workloads/a%2Fb", "{}"): 400, item("PUT v1/workloads/w", "{}"): 400, item("PUT http://berth.test/v1/workloads/w", "{}"): 400,
		item(put+strings.Repeat("w", 5000), "{}"): 400, item("PUT /v1/nothing", "{}"): 404, item("POST /v1/workloads/w", "{}"): 405,
		item("GET /v1/hosts/h", ""): 400, item("POST /v1/batch", batchOf()): 400, item("POST /v1/tokens", "{}"): 400,
	} {
		c.batch("", batchOf(item(put, "{}"), bad, item("DELETE /v1/workloads/w", "")), []int{201, status, 200})
	}

	c.want(200, "POST /v1/batch", batchOf())
	for _, bad := range []string{"", "{}", "[]", `{"requests": {}}`, `{"request": []}`, `{"requests": [], "more": 1}`, batchOf() + "{}", batchOf(item(put, "{}"), "{"),
		batchOf(slices.Repeat([]string{item(put, "{}")}, 1001)...)} {
		c.want(400, "POST /v1/batch", bad)
	}
	c.want(400, "POST /v1/batch", batchOf(item(put, "{}")), "If-Match", `"0"`)
	c.want(413, "POST /v1/batch", strings.Repeat(" ", 32<<20+1))
	c.want(404, "GET /v1/workloads/w", "")
}

func TestEveryRouteIsAsStrictInABatch(t *testing.T) {
	t.Parallel()
	callers := startWithCallers(t)
	for _, name := range strings.Fields(admitted["POST /v1/batch"]) {
		for _, route := range httpapi.Routes() {
			// Whoever is let in gets as far as the body, which is bad, so nothing changes.
			got := callers[name].batch("", batchOf(item(strings.NewReplacer("{name}", "h1", "{id}", "1").Replace(route), "7")), nil)[0]
			want := http.StatusForbidden
			if slices.Contains(strings.Fields(admitted[route]), name) || strings.Contains(string(got.Body), "a batch takes") {
				want = http.StatusBadRequest
			}
			if got.Status != want {
				t.Errorf("%s should get %d for %s: %d %s", name, want, route, got.Status, got.Body)
			}
		}
	}
	callers["reviewer"].batch("", batchOf(item("PUT /v1/hosts/h3?dryRun=true", "{}"), item("PUT /v1/hosts/h3", "{}")), []int{201, 403})
	callers["operator"].batch("", batchOf(item("PATCH /v1/hosts/h1", `{"merge": true}`)), []int{403})
	const register = "POST /v1/hosts/h1/register"
	callers["agent-of-h1"].batch("", batchOf(item(register, "{}"), item(register, `{"merge": true}`), item(register, `{"agentless": true}`)), []int{200, 403, 403})
}

func TestABatchShowsATeamNoOtherData(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	admin := r.caller(security.TLS, security.AdminToken)
	admin.want(200, "POST /v1/apply", `{"teams": [{"name": "ml"}], "hosts": [{"name": "h", "agentless": true, "resources": {"cpu": 1}}],
		"workloads": [{"name": "mine", "team": "ml", "resources": {"cpu": 1}}]}`)
	admin.want(201, "PUT /v1/workloads/other", `{"resources": {"cpu": 1}, "data": "private", "group": {"name": "g", "size": 1}}`)
	team := r.caller(security.TLS, must(r.admin.CreateToken(t.Context(), api.NewToken{Name: "ml", Role: api.TokenOrchestrator, Team: "ml"})).Secret)
	for range 2 { // the second is a replay
		answers := team.batch("", batchOf(item("PATCH /v1/workloads/other", "{}"), item("DELETE /v1/workloads/mine", "")), []int{403, 200}, "Idempotency-Key", "k")
		if text := string(answers[1].Body); !strings.Contains(text, `"name":"other"`) || strings.Contains(text, "private") {
			t.Errorf("the answer should have the other workload, without its data: %s", text)
		}
	}
}

func TestALongAnswerToABatchIsCutShort(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	c.want(201, "PUT /v1/workloads/w", `{"data": "`+strings.Repeat("x", 60_000)+`"}`)
	answers := c.batch("", batchOf(slices.Repeat([]string{item("PATCH /v1/workloads/w", "{}")}, 600)...), slices.Repeat([]int{200}, 600))
	if first, last := answers[0].Body, answers[599].Body; len(first) < 60_000 || !strings.Contains(string(last), "left out") {
		t.Errorf("the first answer has %d bytes, and the last is %.200s", len(first), last)
	}
}

func TestEventsShowBothSidesOfAMergedHost(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	many := map[string]string{}
	for i := range 1024 {
		many[fmt.Sprint("k", i)] = "reported"
	}
	must(c.admin.Register(t.Context(), "h", api.Report{Labels: many, Merge: true, Agentless: true}, client.IfMatch(0)))
	declared := must(c.admin.DeclareHost(t.Context(), api.Host{Name: "h", Labels: map[string]string{"k1": "declared"}, RemoveLabels: []string{"k2"}}))
	h := declared.Events[0].Host
	if r, d := h.Status.Reported, h.Status.Declared; !h.Merge || !h.Agentless || len(h.Labels) != 1023 || h.Labels["k1"] != "declared" ||
		!r.Merge || !r.Agentless || len(r.Labels) != 1024 || d.Merge || len(d.Labels) != 1 || !slices.Equal(d.RemoveLabels, []string{"k2"}) {
		t.Errorf("got %+v", h.Status.Declared)
	}
}

// BenchmarkBatch creates small workloads on 1,000 hosts, a full batch at a time.
func BenchmarkBatch(b *testing.B) {
	r := start(b, nil)
	send := func(method, path, body string, from int) {
		requests := make([]api.BatchRequest, 1000)
		for i := range requests {
			requests[i] = api.BatchRequest{Method: method, Path: fmt.Sprintf(path, from+i), Body: json.RawMessage(body), IfMatch: new(uint64)}
		}
		if last := must(r.admin.Batch(b.Context(), requests)).Responses[999]; last.Status/100 != 2 {
			b.Fatalf("%s", last.Body)
		}
	}
	send("POST", "/v1/hosts/h%d/register", `{"agentless": true, "labels": {"pool": "a"}, "resources": {"cpu": 1000}}`, 0)
	sent := 0
	for ; b.Loop(); sent += 1000 {
		send("PUT", "/v1/workloads/w%d", `{"fixed": true, "labels": {"app": "web"}, "resources": {"cpu": 1}, "rules": [{"host": "pool=a"}]}`, sent)
	}
	b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "workloads/s")
}
