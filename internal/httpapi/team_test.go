package httpapi_test

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/localcluster"
)

// All the data that is not the team ml's holds theirMark, and ml's own holds ourMark.
const (
	theirMark = "not-for-ml"
	ourMark   = "only-for-ml"
)

// reach is what a route acts on, which decides who may call it.
type reach int

const (
	reads    reach = iota // nothing: every role may call it
	work                  // one team's workload or placement
	moves                 // likewise, and an operator may too
	operates              // whether hosts take work, and where it runs
	declares              // what hosts and teams are
	closed                // tokens, backups, membership and the servers' own routes
)

// attempt is a request that succeeds if it is let in. {name}, {id} and {team} stand for a workload, its placement and its team.
type attempt struct {
	reach      reach
	path, body string // an empty path is the route's own
}

var attempts = map[string][]attempt{
	"GET /healthz":          {{reads, "", ""}},
	"GET /readyz":           {{reads, "", ""}},
	"GET /v1/openapi.yaml":  {{reads, "", ""}},
	"GET /":                 {{reads, "", ""}},
	"GET /dashboard/{file}": {{reads, "/dashboard/map.css", ""}},
	"GET /metrics":          {{reads, "", ""}},
	"GET /v1/status":        {{reads, "", ""}},
	"GET /v1/servers":       {{reads, "", ""}},
	"GET /v1/audit":         {{reads, "", ""}},

	"GET /v1/hosts":                     {{reads, "", ""}},
	"GET /v1/hosts/{name}":              {{reads, "/v1/hosts/h1", ""}},
	"GET /v1/teams":                     {{reads, "", ""}},
	"GET /v1/teams/{name}":              {{reads, "/v1/teams/{team}", ""}},
	"GET /v1/workloads":                 {{reads, "", ""}, {reads, "/v1/workloads?pending=true", ""}, {reads, "/v1/workloads?team={team}&stale=true", ""}},
	"GET /v1/workloads/{name}":          {{reads, "", ""}, {reads, "/v1/workloads/given", ""}},
	"GET /v1/workloads/{name}/explain":  {{reads, "", ""}},
	"GET /v1/workloads/{name}/history":  {{reads, "", ""}},
	"GET /v1/workloads/{name}/versions": {{reads, "", ""}, {reads, "/v1/workloads/given/versions", ""}},
	"GET /v1/placements":                {{reads, "", ""}, {reads, "/v1/placements?host=h1", ""}, {reads, "/v1/placements?host=h2&serving=true", ""}},
	"GET /v1/placements/{id}":           {{reads, "", ""}},
	"GET /v1/events":                    {{reads, "", ""}, {reads, "/v1/events?workload={name}", ""}, {reads, "/v1/events?team={team}", ""}},

	"PUT /v1/workloads/{name}":                  {{work, "", `{}`}, {work, "", `{"team": "ml"}`}},
	"PATCH /v1/workloads/{name}":                {{work, "", `{"replicas": 2}`}, {work, "", `{"team": "ml"}`}},
	"DELETE /v1/workloads/{name}":               {{work, "", ""}},
	"POST /v1/workloads/{name}/renew":           {{work, "", ""}},
	"POST /v1/workloads/{name}/rollout/pause":   {{work, "", ""}},
	"POST /v1/workloads/{name}/rollout/resume":  {{work, "", ""}},
	"POST /v1/workloads/{name}/rollout/restart": {{work, "", ""}},
	"POST /v1/workloads/{name}/rollout/undo":    {{work, "", ""}},
	"POST /v1/placements":                       {{work, "", `{"team": "{team}"}`}},
	"DELETE /v1/placements/{id}":                {{work, "", ""}},
	"POST /v1/placements/{id}/ready":            {{work, "", ""}},
	"POST /v1/placements/{id}/fail":             {{work, "", ""}},
	"POST /v1/placements/{id}/move":             {{moves, "", ""}},
	"POST /v1/reports":                          {{work, "", `{"reports": [{"id": {id}, "health": "unready"}]}`}},
	"POST /v1/batch":                            {}, // try sends each attempt that fits one in a batch as well
	"POST /v1/apply": {
		{work, "", `{"workloads": [{"name": "{name}"}]}`},
		{work, "", `{"workloads": [{"name": "new", "team": "{team}"}]}`},
		{work, "", `{"delete": {"workloads": ["{name}"]}}`},
		{declares, "", `{"hosts": [{"name": "h3"}]}`},
		{declares, "", `{"teams": [{"name": "ml", "trusted": true}]}`},
		{declares, "", `{"delete": {"hosts": ["h1"]}}`},
		{declares, "", `{"delete": {"teams": ["spare"]}}`},
	},

	"POST /v1/hosts/{name}/cordon":   {{operates, "/v1/hosts/h1/cordon", ""}},
	"POST /v1/hosts/{name}/uncordon": {{operates, "/v1/hosts/h1/uncordon", ""}},
	"POST /v1/hosts/{name}/drain":    {{operates, "/v1/hosts/h1/drain", ""}},
	"POST /v1/cordon":                {{operates, "", `{"hosts": ["h1"]}`}},
	"POST /v1/uncordon":              {{operates, "", `{"hosts": ["h1"]}`}},
	"POST /v1/drain":                 {{operates, "", `{"hosts": ["h1"]}`}},
	"POST /v1/rebalance":             {{operates, "", ""}},
	"POST /v1/brake/release":         {{operates, "", ""}},
	"PATCH /v1/hosts/{name}": {
		{operates, "/v1/hosts/h1", `{"name": "h1", "availability": "cordoned"}`},
		{declares, "/v1/hosts/h1", `{"availability": "cordoned", "labels": {"a": "b"}}`},
		{declares, "/v1/hosts/h1", `{"requireAny": null}`},
	},
	"PUT /v1/hosts/{name}":           {{declares, "/v1/hosts/h1", `{"availability": "cordoned"}`}},
	"DELETE /v1/hosts/{name}":        {{declares, "/v1/hosts/h1", ""}},
	"POST /v1/hosts/{name}/register": {{declares, "/v1/hosts/h3/register", ""}},
	"PUT /v1/teams/{name}":           {{declares, "/v1/teams/{team}", `{"trusted": true}`}},
	"DELETE /v1/teams/{name}":        {{declares, "/v1/teams/spare", ""}},
	"POST /v1/format/raise":          {{declares, "", ""}},

	"POST /v1/hosts/{name}/heartbeat": {{closed, "/v1/hosts/h1/heartbeat", ""}},
	"GET /v1/tokens":                  {{closed, "", ""}},
	"POST /v1/tokens":                 {{closed, "", `{"name": "more", "role": "viewer", "team": "ml"}`}},
	"DELETE /v1/tokens/{name}":        {{closed, "/v1/tokens/operator", ""}},
	"POST /v1/tokens/{name}/rotate":   {{closed, "/v1/tokens/operator/rotate", ""}},
	"POST /v1/enrol":                  {{closed, "", `{"host": "new"}`}},
	"GET /v1/snapshot":                {{closed, "", ""}},
	"PUT /v1/snapshot":                {{closed, "", ""}},
	"POST /v1/peers":                  {{closed, "", `{}`}},
	"DELETE /v1/peers/{name}":         {{closed, "", ""}},
	"POST /v1/leader/transfer":        {{closed, "", ""}},
	"GET /internal/read-revision":     {{closed, "", ""}},
	"GET /internal/probe":             {{closed, "", ""}},
	"GET /internal/suspect":           {{closed, "", ""}},
	"POST /internal/join":             {{closed, "", ""}},
	"POST /internal/heartbeats":       {{closed, "", ""}},
	"GET /internal/raft":              {{closed, "", ""}},
}

var sharers = []api.NewToken{
	{Name: "ml-viewer", Role: api.TokenViewer, Team: "ml"},
	{Name: "ml-reviewer", Role: api.TokenReviewer, Team: "ml"},
	{Name: "ml-orchestrator", Role: api.TokenOrchestrator, Team: "ml"},
	{Name: "reviewer", Role: api.TokenReviewer},
	{Name: "operator", Role: api.TokenOperator},
}

// mayCall restates the manual's table of roles.
func mayCall(token api.NewToken, r reach, ours, dryRun bool) bool {
	switch {
	case r == reads:
		return true
	case r == closed, token.Role == api.TokenViewer, token.Role == api.TokenReviewer && !dryRun:
		return false
	case token.Team != "":
		return ours && (r == work || r == moves)
	case token.Role == api.TokenOperator:
		return r == moves || r == operates
	}
	return true
}

// sharedFleet is a server on which the team ml has the workloads ours and given, ops has theirs, and no team has nobodys.
type sharedFleet struct {
	*caller                    // an admin
	as      map[string]*caller // by the names in sharers
	seeded  uint64
}

func startSharedFleet(t *testing.T) *sharedFleet {
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	f := &sharedFleet{caller: r.caller(security.TLS, security.AdminToken), as: map[string]*caller{}}
	f.want(200, "POST /v1/apply", `{"teams": [{"name": "ml"}, {"name": "ops"}, {"name": "spare"}]}`)
	for _, token := range sharers {
		f.as[token.Name] = r.caller(security.TLS, must(r.admin.CreateToken(t.Context(), token)).Secret)
	}
	f.seed()
	return f
}

func (f *sharedFleet) revision() uint64 { return must(f.admin.Hosts(f.t.Context())).Revision }

// seed makes the workloads afresh, each with two versions. The first version of given is from when it was ops's, and
// one replica still runs it. The data is long, so that the streams share one encoding of it.
func (f *sharedFleet) seed() {
	const hosts = `"hosts": [{"name": "h1", "agentless": true, "availability": "active"}, {"name": "h2", "agentless": true}]`
	f.want(200, "POST /v1/apply", `{"delete": {"workloads": ["ours", "given", "theirs", "nobodys", "waits", "new"]}, `+hosts+`}`)
	for version, given := range [][2]string{{"ops", theirMark}, {"ml", ourMark}} {
		workload := func(name, team, mark, more string) string {
			return fmt.Sprintf(`{"name": %q, "team": %q, "update": {}, "ttl": "1h", "data": [%q, %d, "%4000s"]%s}`, name, team, mark, version, "", more)
		}
		f.want(200, "POST /v1/apply", `{"workloads": [`+strings.Join([]string{
			workload("ours", "ml", ourMark, ""), workload("theirs", "ops", theirMark, ""), workload("nobodys", "", theirMark, ""),
			workload("given", given[0], given[1], `, "replicas": 2`), workload("waits", "ops", theirMark, `, "resources": {"gpu": 1}`),
		}, ",")+`]}`)
		if version == 0 {
			var reports []string
			for _, p := range must(f.admin.Placements(f.t.Context())).Items {
				reports = append(reports, fmt.Sprintf(`{"id": %d, "health": "ready"}`, p.ID))
			}
			f.want(200, "POST /v1/reports", `{"reports": [`+strings.Join(reports, ",")+`]}`)
		}
	}
	f.seeded = f.revision()
}

// try makes one attempt, twice under one key and first in a batch if it can, and reports what it should not have been let do or see.
func (f *sharedFleet) try(token api.NewToken, route string, a attempt, workload string, dryRun bool) (answers string) {
	method, path, _ := strings.Cut(route, " ")
	if a.path != "" {
		path = a.path
	}
	team, id := "ops", must(f.admin.Workload(f.t.Context(), workload)).Status.Placements[0].ID
	if workload == "ours" {
		team = "ml"
	}
	if method != http.MethodGet {
		path += fmt.Sprintf("?force=true&dryRun=%t", dryRun)
	}
	fill := strings.NewReplacer("{name}", workload, "{id}", fmt.Sprint(id), "{team}", team).Replace
	target, body, allowed := method+" "+fill(path), fill(a.body), mayCall(token, a.reach, workload == "ours", dryRun)
	for i := range 2 {
		send := f.as[token.Name].send
		if i == 0 && token.Role != api.TokenViewer && httpapi.InBatch(route) {
			send = f.as[token.Name].sendInBatch
		}
		status, answer := send(target, body, keyHeader, fmt.Sprint(target, body, f.seeded))
		if answers += answer; allowed && status >= 300 || !allowed && status != http.StatusForbidden {
			f.t.Errorf("%s %s as %s, allowed %t: %d %.200s", target, body, token.Name, allowed, status, answer)
		}
	}
	if token.Team != "" && strings.Contains(answers, theirMark) {
		f.t.Errorf("%s %s shows %s another team's data", target, body, token.Name)
	}
	if f.revision() != f.seeded {
		if !allowed || dryRun {
			f.t.Errorf("%s %s as %s made a revision", target, body, token.Name)
		}
		f.seed()
	}
	return answers
}

// follow returns a function that gives all that a stream has sent, up to an event about the workload last.
func (c *caller) follow() (sent func() string) {
	request := must(http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.base+"/v1/events?follow=true", nil))
	request.Header.Set("Authorization", "Bearer "+c.token)
	response := must(c.transport.RoundTrip(request)) //nolint:bodyclose // The goroutine closes it.
	all := make(chan string, 1)
	go func() {
		defer response.Body.Close()
		var text strings.Builder
		for lines, ended := bufio.NewReader(response.Body), false; !ended; {
			line, err := lines.ReadString('\n')
			text.WriteString(line)
			ended = err != nil || strings.Contains(line, `"name":"last"`)
		}
		all <- text.String()
	}()
	return func() string { return <-all }
}

func TestEveryRouteWithATeamsTokenAndEachNewRole(t *testing.T) {
	t.Parallel()
	if routes := slices.Sorted(slices.Values(httpapi.Routes())); !slices.Equal(routes, slices.Sorted(maps.Keys(attempts))) {
		t.Fatalf("the table must have a row for each of these routes, and no other: %q", routes)
	}
	f := startSharedFleet(t)
	streams := map[string]func() string{"reviewer": f.as["reviewer"].follow(), "ml-viewer": f.as["ml-viewer"].follow()}
	shown := map[string][]string{} // the routes that show data, by token
	for _, route := range slices.Sorted(maps.Keys(attempts)) {
		dryRuns := []bool{false}
		if !strings.HasPrefix(route, http.MethodGet) {
			dryRuns = append(dryRuns, true)
		}
		for _, token := range sharers {
			var answers string
			for _, a := range attempts[route] {
				for _, workload := range a.workloads() {
					for _, dryRun := range dryRuns {
						answers += f.try(token, route, a, workload, dryRun)
					}
				}
			}
			if token.Team != "" && strings.Contains(answers, ourMark) || token.Team == "" && strings.Contains(answers, theirMark) {
				shown[token.Name] = append(shown[token.Name], route)
			}
		}
	}
	// Wherever a reviewer sees data, the team's reviewer sees its own. So the marks would have been found.
	if all, own := shown["reviewer"], shown["ml-reviewer"]; len(all) < 15 || !slices.Equal(all, own) {
		t.Errorf("a reviewer sees data in %q, and the team's sees its own in %q", all, own)
	}
	f.want(201, "PUT /v1/workloads/last", "{}")
	for name, sent := range streams {
		text := sent()
		if !strings.Contains(text, ourMark) || !strings.Contains(text, `"name":"last"`) || strings.Contains(text, theirMark) != (name == "reviewer") {
			t.Errorf("the stream of %s has ml's data %d times, and other data %d times", name, strings.Count(text, ourMark), strings.Count(text, theirMark))
		}
	}
}

// workloads returns those to make the attempt on. One will do where whose it is makes no difference.
func (a attempt) workloads() []string {
	if a.reach > moves {
		return []string{"ours"}
	}
	return []string{"ours", "theirs", "nobodys"}
}

// wantUnmarked sends a request as the team's orchestrator.
func (f *sharedFleet) wantUnmarked(status int, route, body string, headers ...string) (answer string) {
	f.t.Helper()
	got, answer := f.as["ml-orchestrator"].send(route, body, headers...)
	if got != status || strings.Contains(answer, theirMark) {
		f.t.Errorf("%s %s: want %d and no other team's data, got %d %.400s", route, body, status, got, answer)
	}
	return answer
}

func TestATeamsOwnWritesShowNoOtherTeamsData(t *testing.T) {
	t.Parallel()
	f := startSharedFleet(t)
	const theirs = `{"team": "ops", "data": "` + theirMark + `"}`

	// A replay renders the workload that has the name now.
	f.wantUnmarked(201, "PUT /v1/workloads/reused", "{}", keyHeader, "first")
	f.wantUnmarked(200, "DELETE /v1/workloads/reused", "")
	f.want(201, "PUT /v1/workloads/reused", theirs, keyHeader, "admin's")
	if answer := f.wantUnmarked(201, "PUT /v1/workloads/reused", "{}", keyHeader, "first"); !strings.Contains(answer, `"team":"ops"`) {
		t.Errorf("the replay should have come to the other team's workload: %s", answer)
	}
	f.wantUnmarked(403, "PUT /v1/workloads/reused", theirs, keyHeader, "admin's")

	// The merge of a patch would quote the data in its error, and a precondition must not come first either.
	f.wantUnmarked(403, "PATCH /v1/workloads/theirs", `{"replicas": -1}`, "If-Match", `"1"`)
	f.wantUnmarked(403, "POST /v1/workloads/given/rollout/undo", "")

	// Freeing a host lets another team's rollout go on, which is an event of its workload in the same revision.
	f.want(200, "PATCH /v1/hosts/h1", `{"resources": {"disk": 1}}`)
	f.wantUnmarked(201, "PUT /v1/workloads/hog", `{"resources": {"disk": 1}}`)
	f.want(200, "PATCH /v1/workloads/theirs", `{"resources": {"disk": 1}}`)
	for _, route := range []string{"DELETE /v1/workloads/hog?dryRun=true", "DELETE /v1/workloads/hog", "DELETE /v1/workloads/hog"} {
		if answer := f.wantUnmarked(200, route, "", keyHeader, "free"); !strings.Contains(answer, `"name":"theirs"`) {
			t.Errorf("%s should have had an event of the other team's workload: %s", route, answer)
		}
	}
}

func TestARestoreKeepsTeamsAndHoldsATokenToATeamThatItLacks(t *testing.T) {
	t.Parallel()
	f := startSharedFleet(t)
	_, backup := f.send("GET /v1/snapshot", "")
	f.want(201, "PUT /v1/teams/later", "{}")
	later := f.running.caller(f.transport.TLSClientConfig, must(f.admin.CreateToken(t.Context(), api.NewToken{Name: "later", Role: api.TokenOrchestrator, Team: "later"})).Secret)
	f.want(200, "PUT /v1/snapshot", backup)

	f.wantUnmarked(200, "GET /v1/workloads/given/versions", "")
	f.wantUnmarked(200, "PATCH /v1/workloads/ours", `{"replicas": 2}`)
	later.want(400, "PUT /v1/workloads/new", "{}")
	later.want(403, "DELETE /v1/workloads/nobodys", "")
	if _, answer := later.send("GET /v1/workloads", ""); !strings.Contains(answer, `"ours"`) || strings.Contains(answer, `"data"`) {
		t.Errorf("a token whose team has gone should see workloads without their data: %.300s", answer)
	}
}

func TestListsAndEventsAreFilteredByTeam(t *testing.T) {
	t.Parallel()
	f := startSharedFleet(t)
	f.want(200, "POST /v1/hosts/h3/register", `{"facts": {"team": "ops"}}`)
	for _, route := range []string{"GET /v1/workloads?team=ops", "GET /v1/placements?team=ops", fmt.Sprint("GET /v1/events?team=ops&after=", f.seeded-1)} {
		_, answer := f.send(route, "")
		if !strings.Contains(answer, `"theirs"`) || strings.Contains(answer, `"ours"`) || strings.Contains(answer, `"nobodys"`) || strings.Contains(answer, "host-changed") {
			t.Errorf("%s: %.600s", route, answer)
		}
	}
	f.want(200, "DELETE /v1/teams/spare", "")
	for _, query := range []string{"team=spare", "selector=berth/team%3Dspare"} {
		if _, answer := f.send("GET /v1/events?"+query, ""); strings.Count(answer, `"type":`) != 2 || !strings.Contains(answer, "team-changed") || !strings.Contains(answer, "team-deleted") {
			t.Errorf("the events with %s: %s", query, answer)
		}
	}
	f.want(400, "GET /v1/workloads?team=OPS", "")
}
