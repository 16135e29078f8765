package httpapi_test

import (
	"crypto/tls"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/secret"
)

// Every route is asked about the host h1, or its placement 1.
const (
	admins        = "admin certificate"
	orchestrators = "orchestrator " + admins
	operators     = "operator " + admins
	viewers       = "viewer reviewer operator bridge " + orchestrators
	bridges       = " bridge"
	itsAgents     = " agent-of-h1 agent-of-any"
	peers         = "peer certificate"
	everyone      = "nobody unknown revoked pretender outsider peer agent-of-h2 join " + viewers + itsAgents
)

// admitted says who may call each route. It is kept apart from the policies, so that a slip in one shows.
var admitted = map[string]string{
	"GET /healthz":          everyone,
	"GET /readyz":           everyone,
	"GET /v1/openapi.yaml":  everyone,
	"GET /":                 everyone,
	"GET /dashboard/{file}": everyone,

	"POST /v1/hosts/{name}/register":  admins + itsAgents + bridges,
	"POST /v1/hosts/{name}/heartbeat": admins + itsAgents + bridges,
	"GET /v1/hosts/{name}":            viewers + itsAgents,
	"GET /v1/placements":              viewers + itsAgents,
	"GET /v1/placements/{id}":         viewers + itsAgents,
	"GET /v1/events":                  viewers + itsAgents,
	"GET /v1/servers":                 viewers + itsAgents + " agent-of-h2",

	"GET /v1/hosts":                     viewers,
	"GET /v1/workloads":                 viewers,
	"GET /v1/workloads/{name}":          viewers,
	"GET /v1/workloads/{name}/explain":  viewers,
	"GET /v1/workloads/{name}/history":  viewers,
	"GET /v1/workloads/{name}/versions": viewers,
	"GET /v1/teams":                     viewers,
	"GET /v1/teams/{name}":              viewers,
	"GET /v1/status":                    viewers,
	"GET /metrics":                      viewers,
	"GET /v1/audit":                     viewers,

	"POST /v1/placements":             orchestrators + bridges,
	"PUT /v1/workloads/{name}":        orchestrators + bridges,
	"PATCH /v1/workloads/{name}":      orchestrators + bridges,
	"DELETE /v1/workloads/{name}":     orchestrators + bridges,
	"POST /v1/workloads/{name}/renew": orchestrators,
	"DELETE /v1/placements/{id}":      orchestrators + bridges,
	"POST /v1/placements/{id}/move":   orchestrators + " operator",
	"POST /v1/placements/{id}/ready":  orchestrators + itsAgents,
	"POST /v1/placements/{id}/fail":   orchestrators + itsAgents,
	"POST /v1/apply":                  orchestrators + bridges,

	"POST /v1/workloads/{name}/rollout/pause":   orchestrators,
	"POST /v1/workloads/{name}/rollout/resume":  orchestrators,
	"POST /v1/workloads/{name}/rollout/restart": orchestrators,
	"POST /v1/workloads/{name}/rollout/undo":    orchestrators,
	// Each request in a batch is checked by itself: see TestEveryRouteIsAsStrictInABatch.
	"POST /v1/batch": orchestrators + " operator reviewer agent-of-h2" + itsAgents + bridges,

	// Which host a report is about is in the body: see TestAnAgentReportsOnlyOnItsOwnHost.
	"POST /v1/reports": orchestrators + itsAgents + " agent-of-h2",

	"PUT /v1/hosts/{name}":           admins,
	"PATCH /v1/hosts/{name}":         operators,
	"DELETE /v1/hosts/{name}":        admins + bridges,
	"POST /v1/hosts/{name}/cordon":   operators,
	"POST /v1/hosts/{name}/uncordon": operators,
	"POST /v1/hosts/{name}/drain":    operators,
	"POST /v1/cordon":                operators,
	"POST /v1/uncordon":              operators,
	"POST /v1/drain":                 operators,
	"POST /v1/rebalance":             operators,
	"PUT /v1/teams/{name}":           admins,
	"DELETE /v1/teams/{name}":        admins,
	"POST /v1/format/raise":          admins,
	"POST /v1/brake/release":         operators,
	"POST /v1/peers":                 admins,
	"DELETE /v1/peers/{name}":        admins,
	"POST /v1/leader/transfer":       admins,
	"GET /v1/snapshot":               admins,
	"PUT /v1/snapshot":               admins,
	"GET /v1/tokens":                 admins,
	"POST /v1/tokens":                admins,
	"DELETE /v1/tokens/{name}":       admins,
	"POST /v1/tokens/{name}/rotate":  admins,
	"POST /v1/enrol":                 admins + " join",

	"GET /internal/read-revision": peers,
	"GET /internal/probe":         peers,
	"GET /internal/suspect":       peers,
	"POST /internal/join":         peers,
	"POST /internal/heartbeats":   peers,
	"GET /internal/raft":          peers,
}

// startWithCallers has placement 1 on h1, and 2 on h2.
func startWithCallers(t *testing.T) map[string]*caller {
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	for _, host := range []string{"h1", "h2"} {
		must(r.admin.Register(t.Context(), host, api.Report{}))
		must(r.admin.Place(t.Context(), api.Workload{Name: "on-" + host, Rules: []api.Rule{{Host: "berth/host=" + host}}}))
	}
	revoked := r.token("revoked", api.TokenAdmin, "")
	must(r.admin.RevokeToken(t.Context(), "revoked"))
	// The outsider's certificate is from the same CA, as another of an operator's services would have.
	outsider, pair := security.PeerTLS.Clone(), must(security.Authority.Issue("wiki", []string{"wiki.example.com"}))
	outsider.Certificates = []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))}
	return map[string]*caller{
		"nobody":       r.caller(security.TLS, ""),
		"unknown":      r.caller(security.TLS, secret.New()),
		"revoked":      r.caller(security.TLS, revoked),
		"pretender":    r.caller(security.TLS, secret.Certificate),
		"outsider":     r.caller(outsider, secret.Certificate),
		"peer":         r.caller(security.PeerTLS, ""),
		"certificate":  r.caller(security.PeerTLS, secret.Certificate),
		"viewer":       r.caller(security.TLS, r.token("viewer", api.TokenViewer, "")),
		"reviewer":     r.caller(security.TLS, r.token("reviewer", api.TokenReviewer, "")),
		"operator":     r.caller(security.TLS, r.token("operator", api.TokenOperator, "")),
		"agent-of-h1":  r.caller(security.TLS, r.token("agent-of-h1", api.TokenAgent, "h1")),
		"agent-of-h2":  r.caller(security.TLS, r.token("agent-of-h2", api.TokenAgent, "h2")),
		"agent-of-any": r.caller(security.TLS, r.token("agent-of-any", api.TokenAgent, "")),
		"orchestrator": r.caller(security.TLS, r.token("orchestrator", api.TokenOrchestrator, "")),
		"bridge":       r.caller(security.TLS, r.token("bridge", api.TokenBridge, "")),
		"join":         r.caller(security.TLS, r.token("join", api.TokenJoin, "")),
		"admin":        r.caller(security.TLS, security.AdminToken),
	}
}

func TestEveryRouteWithEveryRoleAndWithNone(t *testing.T) {
	t.Parallel()
	routes := httpapi.Routes()
	for route := range admitted {
		if !slices.Contains(routes, route) {
			t.Errorf("the table has %s, and the server does not", route)
		}
	}
	callers := startWithCallers(t)
	withoutToken := strings.Fields("nobody unknown revoked pretender outsider peer")
	for _, route := range routes {
		who, listed := admitted[route]
		if !listed {
			t.Errorf("%s is not in this test's table; say who may call it", route)
		}
		// Whoever is let in gets as far as the body, which is bad, so nothing changes.
		target, body := strings.NewReplacer("{name}", "h1", "{id}", "1").Replace(route), "!"
		if strings.HasPrefix(route, "GET") {
			body = ""
		}
		if route == "GET /v1/placements" || route == "GET /v1/events" {
			target += "?host=h1"
		}
		for _, name := range slices.Sorted(maps.Keys(callers)) {
			status, answer := callers[name].send(target, body)
			refusal := http.StatusForbidden
			if slices.Contains(withoutToken, name) && who != peers {
				refusal = http.StatusUnauthorized
			}
			if slices.Contains(strings.Fields(who), name) {
				if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusInternalServerError {
					t.Errorf("%s should let %s in: %d %s", route, name, status, answer)
				}
			} else if status != refusal {
				t.Errorf("%s should refuse %s with %d: %d %.200s", route, name, refusal, status, answer)
			}
		}
	}
}

func TestPoliciesThatGoByContent(t *testing.T) {
	t.Parallel()
	callers := startWithCallers(t)
	for _, name := range []string{"agent-of-h1", "agent-of-any"} {
		for _, route := range []string{"GET /v1/placements", "GET /v1/placements?workload=on-h1", "GET /v1/events?selector=a"} {
			callers[name].want(403, route, "")
		}
	}
	callers["agent-of-h1"].want(403, "GET /v1/placements/2?stale=true", "")
	callers["agent-of-h1"].want(404, "GET /v1/placements/3", "")
	callers["agent-of-h1"].want(403, "POST /v1/hosts/new/register", "")

	callers["admin"].want(200, "POST /v1/apply", `{"stack": "s", "hosts": [{"name": "h3"}]}`)
	callers["orchestrator"].want(200, "POST /v1/apply", `{"stack": "s", "workloads": [{"name": "w"}]}`)
	callers["orchestrator"].want(403, "POST /v1/apply", `{"hosts": [{"name": "h4"}]}`)
	callers["orchestrator"].want(403, "POST /v1/apply?force=true", `{"stack": "s", "prune": true}`)

	callers["admin"].want(200, "POST /v1/apply", `{"stack": "t", "teams": [{"name": "ml"}]}`)
	callers["orchestrator"].want(403, "POST /v1/apply", `{"teams": [{"name": "ml"}]}`)
	callers["orchestrator"].want(403, "POST /v1/apply?force=true", `{"stack": "t", "prune": true}`)

	callers["bridge"].want(403, "POST /v1/apply", `{"hosts": [{"name": "h4"}]}`)
	callers["bridge"].want(403, "POST /v1/apply?force=true", `{"stack": "s", "prune": true}`)
	callers["bridge"].batch("", batchOf(item("PUT /v1/workloads/f", `{"fixed": true}`), item("PUT /v1/workloads/g", "{}"), item("DELETE /v1/workloads/w", "")), []int{201, 403, 403})

	cluster := must(callers["admin"].admin.Status(t.Context())).Cluster
	callers["admin"].want(403, "PUT /v1/hosts/h5", "{}", "Berth-Forwarded", cluster)
	callers["peer"].want(401, "PUT /v1/hosts/h5", "{}", "Berth-Forwarded", cluster)
	callers["peer"].want(403, "PUT /v1/hosts/h5", "{}", "Berth-Forwarded", cluster, "Authorization", "Bearer "+callers["viewer"].token)
	callers["peer"].want(201, "PUT /v1/hosts/h5", "{}", "Berth-Forwarded", cluster, "Authorization", "bearer "+callers["admin"].token)
}

func TestLoopbackRefusesWhatAWebPageCouldSend(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	for _, hostile := range [][]string{
		{"Host", "rebound.example.com:7420"},
		{"Host", "localhost.example.com"},
		{"Host", "rebound.example.com", "Origin", "http://rebound.example.com", "Sec-Fetch-Site", "same-origin"},
		{"Origin", "https://example.com"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
	} {
		c.want(403, "PUT /v1/hosts/h", "{}", hostile...)
		c.want(403, "GET /v1/snapshot", "", hostile...)
	}
	for _, friendly := range [][]string{
		{},
		{"Host", "LocalHost:7420"},
		{"Host", "[::1]:7420"},
		{"Host", "berth.test:7420"},
		{"Origin", c.base},
		{"Origin", c.base, "Sec-Fetch-Site", "same-origin"},
		{"Sec-Fetch-Site", "none"},
	} {
		c.want(404, "DELETE /v1/hosts/h", "", friendly...)
	}
}

func TestOnlyAMembersPageMayReadFromAnotherSite(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	from := func(origin string) []string { return []string{"Origin", origin, "Sec-Fetch-Site", "cross-site"} }
	c.want(200, "GET /v1/hosts", "", from("http://berth.test:1")...)
	c.want(204, "OPTIONS /v1/hosts", "", from("http://berth.test:1")...)
	c.want(403, "PUT /v1/hosts/h", "{}", from("http://berth.test:1")...)
	for _, stranger := range []string{"https://berth.test:1", "http://berth.test:2", "http://berth.test", "http://localhost:1", ""} {
		c.want(403, "GET /v1/hosts", "", from(stranger)...)
		c.want(403, "OPTIONS /v1/hosts", "", from(stranger)...)
		c.want(200, "GET /?from=chat", "", from(stranger)...)
	}
}

func TestHealthChecksMayAskWithHead(t *testing.T) {
	t.Parallel()
	c := start(t, nil).caller(nil, "")
	c.want(200, "HEAD /healthz", "")
	c.want(200, "HEAD /readyz", "")
}
