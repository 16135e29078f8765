package release_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func listing(revision int, workload string) string {
	return fmt.Sprintf(`{"revision":%d,"items":[%s]}`, revision, workload)
}

func rollout(state string, version int) string {
	return fmt.Sprintf(`{"name":"web","status":{"placed":1,"rollout":{"state":%q,"target":%d,"declared":%[2]d}}}`, state, version)
}

func TestAWaitThatCouldNeverEndIsRefused(t *testing.T) {
	clitest.Check(t, clitest.Answers{"GET /v1/workloads": listing(1, `{"name":"web","status":{"placed":1}}`), "GET /v1/status": `{"format":1}`},
		clitest.Case{Line: "wait web", Code: 2, Stderr: "stores no health"},
		clitest.Case{Line: "rollout status web --wait", Code: 2, Stderr: "web has no update"},
		clitest.Case{Line: "rollout restart web --wait --dry-run", Code: 2, Stderr: "a dry run has nothing to --wait for"})
}

func TestEventsDecideARolloutThatTheListHasLeftBehind(t *testing.T) {
	const nothing = "Nothing changed."
	answers := clitest.Answers{
		"POST /v1/workloads/web/rollout/restart": `{"revision":5}`,
		"GET /v1/workloads":                      listing(7, rollout("rolling", 7)),
		"GET /v1/events":                         `{"revision":6,"events":[{"type":"workload-changed","workload":` + rollout("complete", 5) + `}]}`,
	}
	clitest.Check(t, answers, clitest.Case{Line: "rollout restart web --wait", Stdout: nothing, Stderr: "the rollout of version 5 is complete"})

	answers["GET /v1/events"] = `410 {"code":"gone"}`
	clitest.Check(t, answers, clitest.Case{Line: "rollout restart web --wait", Code: 1, Stdout: nothing, Stderr: "version 7 was declared since"})
}
