package change_test

import (
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestFlagsAndArgumentsBecomeRequests(t *testing.T) {
	const nothing = "Nothing changed."
	clitest.Check(t, clitest.Answers{
		"POST /v1/placements": `{"placements":[{"id":1,"workload":"web","host":"h1"}]}`, "PATCH /v1/hosts/h1": `{}`,
		"PATCH /v1/workloads/web": `{}`, "POST /v1/apply": `{}`, "POST /v1/workloads/web/renew": `{"workload":{"ttl":"30s"}}`,
	},
		clitest.Case{
			Line: "place web --replicas 2 --cpu 1 --apart app=db --by zone", Stdout: "h1",
			Request: `POST /v1/placements {"name":"web","replicas":2,"resources":{"cpu":"1"},"rules":[{"apart":"app=db","by":"zone"}]}`,
		},
		clitest.Case{Line: "place web --by zone", Code: 2, Stderr: "--by goes with --near or --apart"},
		clitest.Case{Line: "scale web 3 --dry-run", Stdout: nothing, Stderr: "dry run", Request: `PATCH /v1/workloads/web?dryRun=true {"replicas":3}`},
		clitest.Case{Line: "label h1 a=1 b- --force", Stdout: nothing, Request: `PATCH /v1/hosts/h1?force=true {"labels":{"a":"1","b":null}}`},
		clitest.Case{Line: "label h1 a=1 a-", Code: 2, Stderr: "both sets and removes"},
		clitest.Case{Line: "renew web", Stdout: "web is renewed for 30s."},
		clitest.Case{Line: "delete -f -", Stdin: "{kind: Host, name: h1}", Stdout: nothing, Request: `POST /v1/apply {"delete":{"hosts":["h1"]}}`},
	)
}

func TestWhatDoesNotFitExitsWithOne(t *testing.T) {
	clitest.Check(t, clitest.Answers{"POST /v1/placements": `409 {"code":"no-fit","detail":"no room","reasons":[{"message":"1 host is full"}]}`},
		clitest.Case{Line: "place web", Code: 1, Stderr: "berth: no room\n  1 host is full\n"},
		clitest.Case{Line: "place web -o json", Code: 1, Stdout: `"code": "no-fit"`})
}

func TestPlaceDoesNotAdviseFlagsThatItLacks(t *testing.T) {
	clitest.Check(t, nil, clitest.Case{Line: "place -f -", Stdin: "unheard: of", Code: 2, Stderr: "'berth place' has no --format, but 'berth apply' has"})
}

func TestPlaceNamesItsVictims(t *testing.T) {
	const victim = `{"type":"removed","reason":"preempted","message":"urgent took its room on h1","placement":{"id":3,"workload":"batch","host":"h1"}}`
	const line, told = "place urgent --team ml --max-skew zone=1 --when-full preempt", "batch/0 removed from h1 (id 3): preempted, urgent took its room on h1\n"
	clitest.Check(t, clitest.Answers{"POST /v1/placements": `{"events":[` + victim + `]}`}, clitest.Case{
		Line: line + " --dry-run", Stdout: told, Stderr: "dry run",
		Request: `POST /v1/placements?dryRun=true {"name":"urgent","team":"ml","maxSkew":{"zone":1},"whenFull":"preempt"}`,
	})
	answers := clitest.Answers{"POST /v1/placements": `{"revision":7}`}
	clitest.Check(t, answers, clitest.Case{Line: line, Stdout: "WORKLOAD", Stderr: "it is placed, but what it preempted could not be read"})
	answers["GET /v1/events"] = `{"revision":7,"events":[` + victim + `]}`
	clitest.Check(t, answers,
		clitest.Case{Line: line, Stdout: told, Request: "GET /v1/events?after=6"},
		clitest.Case{Line: "place web --max-skew zone=few", Code: 2, Stderr: `--max-skew zone: "few" is not a whole number`},
		clitest.Case{Line: "place -f -", Stdin: "{teams: [{name: ml}], workloads: [{name: w}]}", Code: 2, Stderr: "1 workload and 1 team; a placement request is one workload"})
}

func TestDeletingTeams(t *testing.T) {
	const nothing = "Nothing changed."
	clitest.Check(t, clitest.Answers{"DELETE /v1/teams/a": `{}`, "GET /v1/teams/a": `{"stack":"org"}`, "GET /v1/teams/b": `{}`, "POST /v1/apply": `{}`},
		clitest.Case{Line: "delete team a", Stdout: nothing, Request: "DELETE /v1/teams/a"},
		clitest.Case{Line: "delete teams a b", Stdout: nothing, Request: `POST /v1/apply {"stack":"org","delete":{"teams":["a","b"]}}`},
		clitest.Case{Line: "delete -f -", Stdin: "{kind: Team, name: a}", Stdout: nothing, Request: `POST /v1/apply {"delete":{"teams":["a"]}}`})
}

func TestDeletingBySelector(t *testing.T) {
	const nothing, misuse = "Nothing changed.", "--selector needs a value and a kind"
	clitest.Check(t, clitest.Answers{
		"GET /v1/workloads": `{"items":[{"name":"a"},{"name":"b","stack":"shop"}]}`, "GET /v1/hosts": `{"items":[]}`, "POST /v1/apply": `{}`,
	},
		clitest.Case{Line: "delete workloads -l app=web", Stdout: nothing, Request: "GET /v1/workloads?selector=app%3Dweb"},
		clitest.Case{
			Line: "delete workloads -l app=web --dry-run", Stdout: nothing, Stderr: "dry run",
			Request: `POST /v1/apply?dryRun=true {"stack":"shop","delete":{"workloads":["a","b"]}}`,
		},
		clitest.Case{Line: "delete hosts -l zone=z", Stdout: nothing, Stderr: `no host matches the selector "zone=z"`},
		clitest.Case{Line: "delete workloads --selector=", Code: 2, Stderr: misuse},
		clitest.Case{Line: "delete workloads a -l app=web", Code: 2, Stderr: misuse},
		clitest.Case{Line: "delete -f - -l app=web", Code: 2, Stderr: misuse},
		clitest.Case{Line: "delete teams -l a=b", Code: 2, Stderr: "picks hosts or workloads"})
}
