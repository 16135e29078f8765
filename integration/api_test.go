package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func repeated(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestBadInputIsRefusedByNameAndChangesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.declare("h")
	c.berth("place", "w")
	before := c.audit()
	_, followers := c.leader()
	const place = "POST /v1/placements"
	for _, bad := range []struct{ request, body, field, detail string }{
		{place, ``, "body", "JSON object"},
		{place, `null`, "body", "JSON object"},
		{place, `{"replicas": 2`, "body", "ends early"},
		{place, `{"replicas": 2} {}`, "body", "malformed"},
		{place, `{"replica": 2}`, "replica", `did you mean "replicas"`},
		{place, `{"Replicas": 2}`, "Replicas", `did you mean "replicas"`},
		{place, `{"replicas": 2, "replicas": 3}`, "replicas", "twice"},
		{place, `{"replicas": "two"}`, "replicas", "whole number"},
		{place, `{"replicas": 1.5}`, "replicas", "whole number"},
		{place, `{"replicas": -1}`, "replicas", "from 0 to 10000"},
		{place, `{"replicas": 10001}`, "replicas", "from 0 to 10000"},
		{place, `{"replicas": 99999999999999999999}`, "replicas", "within range"},
		{place, `{"rules": [{"host": "a"}, {"hots": "b"}]}`, "rules[1].hots", `did you mean "host"`},
		{place, `{"rules": [{"host": "zone in (a"}]}`, "rules[0].host", `expected "," or ")"`},
		{place, `{"rules": [{"host": "a", "near": "b"}]}`, "rules[0]", "exactly one"},
		{place, `{"rules": [{"host": "a", "weight": 2}]}`, "rules[0].weight", "soft"},
		{place, `{"rules": [null]}`, "rules[0]", "null"},
		{place, `{"rules": [` + repeated(65, `{"host": "a%d"}`) + `]}`, "rules", "limit is 64"},
		{place, `{"resources": {"memory": "256m"}}`, "resources.memory", "256Mi"},
		{place, `{"resources": {"cpu": -1}}`, "resources.cpu", "negative"},
		{place, `{"resources": {"cpu": 1e30}}`, "resources.cpu", "too large"},
		{place, `{"resources": {"cpu": true}}`, "resources.cpu", "string or a number"},
		{place, `{"ports": [80, "70-90"]}`, "ports[1]", "overlaps"},
		{place, `{"maxPer": {"host": 0}}`, "maxPer.host", "at least 1"},
		{place, "{\"labels\": {\"a\": \"\xff\"}}", "labels.a", "UTF-8"},
		{place, `{"labels": {"a": "\ud800"}}`, "labels.a", "surrogate"},
		{place, "{\"data\": [\"\xc3\"]}", "data", "UTF-8"},
		{place, `{"labels": {"a": null}}`, "labels.a", "null"},
		{place, `{"labels": {"a": 1}}`, "labels.a", "a string"},
		{place, `{"labels": {` + repeated(257, `"k%d": ""`) + `}}`, "labels", "limit is 256"},
		{place, `{"data": "` + strings.Repeat("x", 64<<10) + `"}`, "data", "limit is 65536"},
		{place, `{"data": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`, "data", "nested"},
		{place, `{"name": "-web"}`, "name", "letter or digit"},
		{place, `{"kind": "Host"}`, "kind", "Workload"},
		{place, `{"moveAfter": "soon"}`, "moveAfter", "time span"},
		{place + "?dryrun=true", `{}`, "dryrun", `did you mean "dryRun"`},
		{place + "?force=yes", `{}`, "force", "true or false"},
		{"PUT /v1/workloads/w", `{"name": "other"}`, "name", "in the path"},
		{"PATCH /v1/workloads/w", `{"strategy": "tidy"}`, "strategy", "spread, pack or tight"},
		{"GET /v1/workloads/w%2Fhistory", ``, "name", "A-Z"},
		{"POST /v1/hosts/h%2Fx/cordon", ``, "name", "A-Z"},
		{"PUT /v1/hosts/a%ffb", `{}`, "name", "A-Z"},
		{"PUT /v1/hosts/" + strings.Repeat("h", 254), `{}`, "name", "limit is 253"},
		{"PUT /v1/hosts/h", `{"taints": ["gpu"]}`, "taints[0]", "NoSchedule"},
		{"PATCH /v1/hosts/h", `{"lables": {"a": null}}`, "lables", `did you mean "labels"`},
		{"POST /v1/hosts/h/register", `{"labels": {"berth/host": "x"}}`, "labels.berth/host", "set by Berth"},
		{"POST /v1/hosts/h/cordon", `{"reason": "x"}`, "reason", "unknown field"},
		{"POST /v1/apply", `{"hosts": [{"name": "ok"}], "workloads": [{"name": "x", "ports": ["http"]}]}`, "workloads[0].ports[0]", "not a port"},
		{"GET /v1/hosts?selector=a+b", ``, "selector", "column 3"},
		{"GET /v1/events?after=-1", ``, "after", "whole number"},
		{"GET /v1/placements/first", ``, "id", "whole number"},
	} {
		method, path, _ := strings.Cut(bad.request, " ")
		status, answer, err := send(c.ctx, followers[0], method, path, bad.body)
		var p api.Problem
		if check(t, err); json.Unmarshal([]byte(answer), &p) != nil || status != http.StatusBadRequest ||
			p.Code != api.CodeInvalid || p.Field != bad.field || !strings.Contains(p.Detail, bad.detail) {
			t.Errorf("%.60s %.80s: got %d %.300s", bad.request, bad.body, status, answer)
		}
	}
	for request, want := range map[string]int{"GET /v1/nothing": 404, "GET /v1/hosts/nobody": 404, "DELETE /v1/hosts": 405} {
		method, path, _ := strings.Cut(request, " ")
		if status, answer, _ := send(c.ctx, followers[0], method, path, ""); status != want || !strings.Contains(answer, `"code"`) {
			t.Errorf("%s: got %d %s", request, status, answer)
		}
	}
	if status, _, err := send(c.ctx, followers[0], "POST", "/v1/placements", strings.Repeat(" ", 1<<20+1)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a body over 1 MiB: %d %v", status, err)
	}
	if after := c.audit(); after.Digest != before.Digest {
		t.Errorf("bad input changed the state, from revision %d to %d", before.Revision, after.Revision)
	}
}

func TestWhatWasReadCanBeWrittenBackThroughAnyServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	_, followers := c.leader()
	for _, object := range [][2]string{
		{"/v1/hosts/h", `{"labels": {"zone": "é"}, "requireAny": ["app"], "taints": ["t=1:NoExecute"], "resources": {"cpu": 2.5, "memory": "1.5Gi"}, "agentless": true}`},
		{"/v1/workloads/w", `{"labels": {"app": ""}, "ports": [80, "[::1]:1-9/udp"], "maxPer": {"zone": 2}, "tolerations": ["t"], "spreadBy": ["zone"],
			"rules": [{"apart": "a || b", "by": "zone", "soft": true, "weight": 2, "ignoreCase": true}], "strategy": "pack", "priority": -3,
			"moveAfter": "90s", "handover": "0s", "ttl": "0s", "data": {"n": 12345678901234567890}}`},
	} {
		path := object[0]
		if status, answer, _ := send(c.ctx, followers[0], "PUT", path, object[1], "If-Match", `"0"`); status != http.StatusCreated {
			t.Fatalf("%d %s", status, answer)
		}
		_, read, _ := send(c.ctx, followers[1], "GET", path, "")
		if status, answer, _ := send(c.ctx, followers[0], "PUT", path, read); status != http.StatusOK || !strings.Contains(answer, `"events":[]`) {
			t.Errorf("writing back %s: %d %s", read, status, answer)
		}
		if status, answer, _ := send(c.ctx, followers[0], "DELETE", path, "", "If-Match", `"99"`); status != http.StatusPreconditionFailed {
			t.Errorf("a stale If-Match: %d %s", status, answer)
		}
	}
	all, onHost := c.placements(), c.placements(client.OnHost("h"))
	if len(all) != 1 || all[0].Data != nil || string(onHost[0].Data) != `{"n":12345678901234567890}` {
		t.Errorf("data should come with one host's placements only: %+v, %+v", all, onHost)
	}
}

func TestEventsAreFilteredAndAQuietStreamSaysWhereItIs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.declare("h1")
	c.berth("place", "web", "--label", "tier=front")
	c.berth("place", "db")
	c.declare("h2")
	c.berth("delete", "host", "h1")
	for want, filter := range map[string]client.Option{
		"host-changed placed placed moved moved host-deleted": client.OnHost("h1"),
		"host-changed moved moved":                            client.OnHost("h2"),
		"workload-changed placed moved":                       client.OfWorkload("db"),
		"workload-changed placed moved ":                      client.Selector("tier=front"),
	} {
		var types []string
		for _, e := range c.events(filter) {
			types = append(types, string(e.Type))
		}
		if got := strings.Join(types, " "); got != strings.TrimSpace(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	response, err := http.Get("http://" + c.Servers[0].Address + "/v1/events?follow=true&host=none")
	check(t, err)
	defer response.Body.Close()
	if line := must(bufio.NewReader(response.Body).ReadString('\n'))(t); line != "{\"revision\":5}\n" {
		t.Errorf("got %q", line)
	}
}
