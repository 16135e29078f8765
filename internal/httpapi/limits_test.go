package httpapi_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/localcluster"
)

// The body is announced and never sent, so an answer shows that the server did not wait for it.
func TestRefusalComesBeforeTheBody(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	for _, c := range []struct {
		route, token, padding string
		size, status          int
	}{
		{"POST /v1/placements", security.AdminToken, "", 1<<20 + 1, 413},
		{"POST /v1/apply", security.AdminToken, "", 32<<20 + 1, 413},
		{"POST /v1/apply", "", "", 32 << 20, 401},
		{"PUT /v1/snapshot", "", "", 1 << 40, 401},
		{"PUT /v1/nowhere", "", "", 1 << 20, 404},
		{"POST /v1/apply", security.AdminToken, strings.Repeat("x", 80<<10), 2, 431},
	} {
		conn := must(tls.Dial("tcp", r.address, security.TLS))
		_ = conn.SetDeadline(time.Now().Add(30 * time.Second)) // half of the time that a body is given
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: s1\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nPadding: %s\r\n\r\n", c.route, c.token, c.size, c.padding)
		if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || response.Body.Close() != nil || response.StatusCode != c.status {
			t.Errorf("%s with %d bytes: got %v, %v, want %d", c.route, c.size, response, err, c.status)
		}
		conn.Close()
	}
}

// This one runs alone, since it counts all that the process allocates.
func TestLimitsAreRefusedInBoundedMemory(t *testing.T) {
	c := start(t, nil).caller(nil, "")
	filled := func(start, item, end string) string {
		return start + strings.Repeat(item, (1<<20-len(start)-len(end))/len(item)) + end
	}
	var labels strings.Builder
	for i := range 70_000 {
		fmt.Fprintf(&labels, `"%x":"",`, i)
	}
	for _, bad := range []struct{ path, body, want string }{
		{"placements", strings.Repeat(" ", 4<<20), "the limit is 1 MiB"},
		{"placements", `{"labels": {` + labels.String() + `"last": ""}}`, "limit is 256"},
		{"placements", filled(`{"rules": [`, `{"by":"a"},`, `{}]}`), "rules: has too many items; the limit is 64"},
		{"placements", filled(`{"data": "`, "x", `"}`), "limit is 65536"},
		{"placements", filled(`{"name": "`, "x", `"}`), "limit is 253"},
		{"placements", `{"replicas": 2000000000}`, "from 0 to 10000"},
		{"apply", filled(`{"hosts": [`, `{},`, `{}]}`), "hosts: has too many items; the limit is 50000"},
		{"apply", filled(`{"workloads": [`, `{"rules": [`+strings.Repeat("{},", 63)+`{}]},`, `{}]}`), "workloads[0].rules[0]: a rule needs"},
		{"apply", `{"workloads": [` + strings.Repeat("{},", 499_999) + `{}]}`, "workloads[0].name"},
		{"apply", `{"workloads": [` + strings.Repeat(`{"name":"a"},`, 499_999) + `{}]}`, "workloads[1].name: a is listed twice"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		// Hiding the length makes the server find the limit by reading.
		request := must(http.NewRequest(http.MethodPost, c.base+"/v1/"+bad.path, io.MultiReader(strings.NewReader(bad.body))))
		response, err := c.transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		answer := string(must(io.ReadAll(response.Body)))
		response.Body.Close()
		runtime.ReadMemStats(&after)
		spent := (after.TotalAlloc - before.TotalAlloc) >> 20
		if t.Logf("%s: %d MiB", bad.want, spent); response.StatusCode/100 != 4 || !strings.Contains(answer, bad.want) || spent > 64 {
			t.Errorf("%s: got %s after allocating %d MiB: %.200s", bad.want, response.Status, spent, answer)
		}
	}
}
