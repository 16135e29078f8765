package httpapi_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/server"
)

func limitRate(config *server.Config) { config.CallerRate = 5 }

// runAway sends a batch that costs minutes of the caller's rate, so that no test depends on how fast it runs.
func (c *caller) runAway() {
	c.t.Helper()
	c.want(200, "POST /v1/batch", batchOf(slices.Repeat([]string{item("POST /v1/nothing", "")}, 1000)...))
}

func TestARunawayCallerStarvesNeitherHeartbeatsNorOthers(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security, limitRate)
	runaway, other := r.caller(security.TLS, r.token("h1", api.TokenAgent, "h1")), r.caller(security.TLS, r.token("h2", api.TokenAgent, "h2"))
	runaway.want(200, "POST /v1/hosts/h1/register", "")
	runaway.runAway()

	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, runaway.base+"/v1/hosts/h1", nil))
	request.Header.Set("Authorization", "Bearer "+runaway.token)
	response, err := runaway.transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if wait, _ := strconv.Atoi(response.Header.Get("Retry-After")); response.StatusCode != http.StatusTooManyRequests || wait < 2 || wait > 200 {
		t.Errorf("got %s, and a wait of %d s", response.Status, wait)
	}
	if _, answer := runaway.send("POST /v1/hosts/h1/register", `{"labels": {"late": ""}}`); !strings.Contains(answer, "the token h1 is over") {
		t.Errorf("a write got %s", answer)
	}
	if labels := must(r.admin.Host(t.Context(), "h1")).Labels; len(labels) > 0 {
		t.Errorf("a refused write set %v", labels)
	}

	runaway.want(200, "POST /v1/hosts/h1/heartbeat", "")
	runaway.want(200, "GET /healthz", "")
	other.want(200, "POST /v1/hosts/h2/register", "")
	runaway.want(429, "POST /v1/hosts/h2/heartbeat", "")
	runaway.want(429, "POST /v1/hosts/none/heartbeat", "")
	runaway.want(403, "GET /v1/hosts/h1", "", "Berth-Forwarded", "any")

	cluster := must(r.admin.Status(t.Context())).Cluster
	r.caller(security.PeerTLS, runaway.token).want(200, "POST /v1/hosts/h1/register", "", "Berth-Forwarded", cluster)
	rescuer := r.caller(security.PeerTLS, secret.Certificate)
	rescuer.runAway()
	rescuer.want(200, "DELETE /v1/tokens/h1", "")
}

func TestWithoutTLSARateIsLimitedByAddressAndOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for status, c := range map[int]*caller{429: start(t, nil, limitRate).caller(nil, ""), 200: start(t, nil).caller(nil, "")} {
		c.runAway()
		c.transport.CloseIdleConnections() // another port is not another caller
		c.want(status, "GET /v1/hosts", "")
		c.want(200, "GET /internal/probe", "")
	}
}
