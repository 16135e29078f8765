package inspect_test

import (
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestTeamsShowUseAgainstQuota(t *testing.T) {
	const ml = `{"kind":"Team","name":"ml","quota":{"gpu":"2","memory":"1Gi"},"maxReplicas":9,"maxPriority":0,
		"status":{"used":{"cpu":"6","gpu":"2500m","memory":"512Mi"},"replicas":3,"workloads":1}}`
	clitest.Check(t, clitest.Answers{
		"GET /v1/teams":     `{"items":[` + ml + `,{"name":"web","trusted":true,"status":{"used":{}}}]}`,
		"GET /v1/teams/ml":  ml,
		"GET /v1/teams/ops": `404 {"code":"not-found","detail":"there is no team ops"}`,
		"GET /v1/workloads": `{"items":[{"name":"a","team":"ml","group":{"name":"train","size":2},"replicas":3,"status":{"placed":3}}]}`,
		"GET /v1/events":    `{"revision":1,"events":[{"type":"team-deleted","team":{"name":"ml"}}]}`,
	},
		clitest.Case{Line: "get teams", Stdout: "" +
			"NAME  WORKLOADS  REPLICAS  GPU             MEMORY     MAX-PRIORITY  TRUSTED\n" +
			"ml    1          3/9       2500m/2 (over)  512Mi/1Gi  0             -\n" +
			"web   0          0         0               0          -             true\n"},
		clitest.Case{Line: "get teams ml -o wide", Stdout: "REPLICAS  CPU  GPU"},
		clitest.Case{Line: "get team ml -o yaml", Stdout: "kind: Team\nname: ml\n"},
		clitest.Case{Line: "get team ops", Code: 2, Stderr: "Run 'berth get teams'"},
		clitest.Case{Line: "get teams -l a=b", Code: 2, Stderr: "teams take no filters"},
		clitest.Case{Line: "get hosts --team ml", Code: 2, Stderr: "--team narrows workloads"},
		clitest.Case{Line: "get workloads --team ml", Stdout: "a     ml    train  3", Request: "GET /v1/workloads?team=ml"},
		clitest.Case{Line: "events --team ml", Stdout: "team ml deleted", Request: "GET /v1/events?team=ml"},
		clitest.Case{Line: "describe team ml", Stdout: "cpu 6 (no limit)\n               gpu 2500m/2 (over)\n", Request: "GET /v1/workloads?team=ml"},
	)
}

func TestAHostShowsItsHolderAndWhatIsOnEachCard(t *testing.T) {
	const h1 = `{"name":"h1","availability":"draining","devices":{"gpu":["0","1"]},
		"status":{"state":"ready","heldFor":"big","staying":1,"cardsUsed":{"gpu":{"0":"900m"}}}}`
	clitest.Check(t, clitest.Answers{
		"GET /v1/hosts/h1": h1,
		"GET /v1/placements": `{"items":[{"workload":"a","devices":{"gpu":["0"]}}],"waiting":[{"workload":"b","devices":{"gpu":["0"]}}],
			"stopping":[{"workload":"c","state":"stopping","devices":{"gpu":["1"]}}]}`,
	},
		clitest.Case{Line: "describe host h1", Stdout: "gpu 0: 900m used by a/0, b/0\n               gpu 1: empty\n"},
		clitest.Case{Line: "describe host h1", Stdout: "Staying:       1 placement with stayOnDrain\nHeld for:      big;"},
		clitest.Case{Line: "get hosts h1", Stdout: "HELD-FOR"},
	)
}

func explaining(status, failures, moves string) clitest.Answers {
	return clitest.Answers{
		"GET /v1/status":              `{}`,
		"GET /v1/workloads/w":         `{"name":"w","replicas":1,"status":{"pending":1,` + status + `}}`,
		"GET /v1/workloads/w/explain": `{"hosts":[{"host":"h1","failures":[` + failures + `]}]}`,
		"GET /v1/workloads/w/history": `{"items":[` + moves + `]}`,
	}
}

func TestWhyAnswersInALine(t *testing.T) {
	const over, full = `{"code":"quota","message":"ml is 2 cpu over"}`, `{"code":"resources","message":"h1 is full"}`
	clitest.Check(t, explaining(`"reasons":[`+over+`]`, over, ""),
		clitest.Case{Line: "why w", Stdout: "1 pending\n  ml is 2 cpu over\n\nNo replica has moved.\n"},
		clitest.Case{Line: "why w -o wide", Stdout: "host by host:\n  h1 would fit, but for the quota\n\n"})
	clitest.Check(t, explaining(`"reasons":[]`, over+","+full, ""),
		clitest.Case{Line: "why w -o wide", Stdout: "host by host:\n  ml is 2 cpu over\n  h1 is full\n\n"})
	clitest.Check(t, explaining(`"holds":["h1","h2"],"domains":{"zone":{"b":0,"a":2}}`, full, ""),
		clitest.Case{Line: "why w", Stdout: "\nw holds h1, h2: no new work of lower priority goes there until it is placed\nReplicas by zone: a=2, b=0\n"},
		clitest.Case{Line: "describe workload w", Stdout: "Replicas by:  zone: a=2, b=0\n"},
		clitest.Case{Line: "describe workload w", Stdout: "Holds:        h1, h2\n"})
	const taken = `{"type":"removed","reason":"preempted","message":"urgent\u001b took its room on h1","placement":{"workload":"w","host":"h1"}}`
	clitest.Check(t, explaining(`"reasons":[`+full+`]`, full, taken),
		clitest.Case{Line: "why w", Stdout: "\nw/0 was preempted at 0001-01-01T00:00:00Z: urgent\\x1b took its room on h1\n"})
}
