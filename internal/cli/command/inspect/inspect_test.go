package inspect_test

import (
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

const webOnH1 = `{"id":4,"workload":"web","replica":0,"host":"h1","state":"active"}`

func TestReads(t *testing.T) {
	clitest.Check(t, clitest.Answers{
		"GET /v1/status":                `{"quorum":true,"leader":"s1","term":2,"revision":9,"canLose":1}`,
		"GET /v1/hosts":                 `{"items":[]}`,
		"GET /v1/placements":            `{"items":[` + webOnH1 + `]}`,
		"GET /v1/placements/4":          webOnH1,
		"GET /v1/workloads/web":         `{"name":"web","replicas":2,"status":{"placed":1,"pending":1,"reasons":[{"message":"1 host is full"}]}}`,
		"GET /v1/workloads/web/explain": `{"hosts":[{"host":"h1","failures":[{"message":"h1 is full"}]}]}`,
		"GET /v1/workloads/web/history": `{"items":[]}`,
		"GET /v1/audit":                 `{"violations":[{"placement":4,"message":"too big"}]}`,
	},
		clitest.Case{Line: "status", Stdout: "s1 leads in term 2, at revision 9. The cluster can lose 1 server."},
		clitest.Case{Line: "get hosts -l zone=a --stale", Stderr: "No hosts.", Request: "GET /v1/hosts?selector=zone%3Da&stale=true"},
		clitest.Case{Line: "get hosts h1 -l zone=a", Code: 2, Stderr: "give names or filters, not both"},
		clitest.Case{Line: "get placements", Stdout: "4   web       0        h1    active\n"},
		clitest.Case{Line: "describe placement web/0 -o json", Stdout: `"id": 4`, Request: "GET /v1/placements?workload=web"},
		clitest.Case{Line: "why web", Stdout: "web: 1 of 2 replicas placed, 1 pending\n  1 host is full\n\nOne more replica, host by host:\n  h1 is full\n"},
		clitest.Case{Line: "audit", Code: 1, Stdout: "1 violation"},
	)
}

func TestEventsFromANewerServerArePrinted(t *testing.T) {
	clitest.Check(t, clitest.Answers{"GET /v1/events": `{"revision":1,"events":[{"type":"pool-changed","pool":{},"reason":"requested","message":"more"},{"type":"moved"},{"type":"host-changed","host":{"name":"h1"}}]}`},
		clitest.Case{Line: "events", Stdout: "pool-changed: more\n"})
}

func TestEventsFailsOnALineThatItCannotDecode(t *testing.T) {
	clitest.Check(t, clitest.Answers{"GET /v1/events": "<html>"},
		clitest.Case{Line: "events", Code: 2, Stderr: "cannot be decoded"},
		clitest.Case{Line: "events --follow", Code: 2, Stderr: "cannot be decoded"})
}

func TestStatusShowsWhatNeedsAttentionAndStillSucceeds(t *testing.T) {
	clitest.Check(t, clitest.Answers{"GET /v1/status": `{"quorum":true,"attention":[{"code":"from-the-future","message":"Look here."}]}`},
		clitest.Case{Line: "status", Stdout: "Needs attention:\n  Look here.\n"})
}
