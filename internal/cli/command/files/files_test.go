package files_test

import (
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
		clitest.Case{Line: "simulate -f -", Stdin: web + "\n---\n{kind: Host, name: h1, resources: {cpu: 2}}", Code: 1, Stdout: "web: 1 replica pending"})
}
