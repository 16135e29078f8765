package files_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

const web = "{kind: Workload, name: web, replicas: 3, resources: {cpu: 1}}"

func answering(events string) clitest.Answers {
	return clitest.Answers{
		"GET /v1/workloads/web": `{"name":"web","replicas":2,"status":{"placed":2}}`,
		"POST /v1/apply":        `{"revision":5,"events":[` + events + `]}`,
	}
}

func TestChangesAreShownByField(t *testing.T) {
	clitest.Check(t, answering(`{"type":"workload-changed","workload":{"name":"web","replicas":3,"status":{"placed":3}}}`),
		clitest.Case{Line: "apply -f -", Stdin: web, Stdout: "workload web changed\n  - replicas: 2\n  + replicas: 3\nApplied as revision 5: 1 changed.\n"},
		clitest.Case{Line: "diff -f -", Stdin: web, Code: 1, Stdout: "workload web would be changed\n  - replicas: 2\n"},
		clitest.Case{Line: "apply -f - --prune", Stdin: web, Code: 2, Stderr: "--prune needs --stack"})
	clitest.Check(t, answering(""), clitest.Case{Line: "diff -f -", Stdin: web, Stderr: "No differences."})
}

func TestEventsThatAreUnknownOrLackTheirObjectAreTolerated(t *testing.T) {
	events := `{"type":"workload-changed","workload":{"name":"web"}},{"type":"moved","placement":{}},{"type":"teleported","placement":{"workload":"web","host":"h1"}}`
	for _, name := range []string{"format-raised", "removed", "host-changed", "host-deleted", "workload-changed", "workload-deleted"} {
		events += `,{"type":"` + name + `"}`
	}
	clitest.Check(t, answering(events),
		clitest.Case{Line: "apply -f -", Stdin: web, Stdout: "teleported web/0 on h1"},
		clitest.Case{Line: "diff -f -", Stdin: web, Code: 1, Stdout: "web/0 would get the event teleported, on h1"})
}

func TestCommandsThatNeedNoServer(t *testing.T) {
	clitest.Check(t, nil,
		clitest.Case{Line: "convert -f - --stack shop", Stdin: web, Stdout: "stack: shop"},
		clitest.Case{Line: "simulate -f -", Stdin: "{kind: Workload, name: w, team: ml}", Code: 2, Stderr: "the team ml, which the files do not declare"},
		clitest.Case{Line: "simulate -f -", Stdin: web + "\n---\n{kind: Host, name: h1, resources: {cpu: 2}}", Code: 1, Stdout: "web: 1 replica pending"})
}

func TestTeamsAreComparedByField(t *testing.T) {
	const ml = "{kind: Team, name: ml, quota: {gpu: 8}}"
	answers := answering(`{"type":"team-changed","team":{"name":"ml","quota":{"gpu":"8"}}},{"type":"team-deleted","team":{"name":"old"}}`)
	answers["GET /v1/teams/ml"] = `{"name":"ml","quota":{"gpu":"4"},"maxReplicas":0}`
	clitest.Check(t, answers,
		clitest.Case{
			Line: "diff -f - --stack org --prune", Stdin: ml, Code: 1,
			Stdout:  "team ml would be changed\n  - quota: gpu=4\n  + quota: gpu=8\n  - maxReplicas: 0\nteam old would be deleted\n",
			Request: `POST /v1/apply?dryRun=true {"teams":[{"kind":"Team","name":"ml","quota":{"gpu":"8"}}],"stack":"org","prune":true}`,
		},
		clitest.Case{Line: "apply -f - -o json", Stdin: ml, Stdout: `"kind": "Team"`},
		clitest.Case{Line: "convert -f - --stack org", Stdin: ml, Stdout: "kind: Team\nname: ml\nquota:\n  gpu: \"8\"\nstack: org\n"},
		clitest.Case{Line: "convert -f - --stack org", Stdin: "{kind: Team, name: ml, stack: other}", Code: 2, Stderr: "the team ml has the stack other"})
}

func TestAHoldOrAGroupsStartIsNoChange(t *testing.T) {
	answers := answering(`{"type":"host-changed","reason":"held","host":{"name":"h1","status":{"heldFor":"big"}}},
		{"type":"host-changed","reason":"held","host":{"name":"h2","status":{}}},
		{"type":"workload-changed","reason":"room-appeared","workload":{"name":"web","replicas":2,"status":{"placed":2}}},
		{"type":"workload-changed","reason":"requested","workload":{"name":"big","replicas":1}}`)
	answers["GET /v1/hosts/h1"] = `{"name":"h1","status":{}}`
	const files = "{hosts: [{name: h1}], workloads: [{name: web, replicas: 2}, {name: big}]}"
	want := "workload big would be created\n  + replicas: 1\nhost h1 would be held for big\nhost h2 would no longer be held\n"
	if got := clitest.Run(t, answers, files, "diff -f -"); got.Stdout != want {
		t.Errorf("got %+v", got)
	}
}

func TestVictimsAreShownHoweverMuchIsPlaced(t *testing.T) {
	events := `{"type":"workload-changed","workload":{"name":"web","replicas":3}},` + strings.Repeat(`{"type":"placed","placement":{"workload":"web"}},`, 50) +
		`{"type":"removed","reason":"preempted","message":"web took its room on h1","placement":{"workload":"batch","host":"h1"}},
		{"type":"moved","reason":"preempted","message":"web took its room on h1","placement":{"workload":"batch","replica":1,"host":"h2"},"from":{"host":"h1"}}`
	clitest.Check(t, answering(events),
		clitest.Case{Line: "diff -f -", Stdin: web, Code: 1, Stdout: "batch/0 would be preempted, and be left pending: web takes its room on h1\n" +
			"batch/1 would be preempted, and move from h1 to h2: web takes its room on h1\n"},
		clitest.Case{Line: "apply -f - --dry-run", Stdin: web, Stdout: "batch/0 removed from h1 (id 0): preempted, web took its room on h1\n", Stderr: "dry run"})
}
