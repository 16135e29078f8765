package run_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestBadSettingsAreRefusedBeforeAnythingStarts(t *testing.T) {
	clitest.Check(t, nil,
		clitest.Case{Line: "agent --exec-timeout 0s", Code: 2, Stderr: "--exec-timeout must be above zero"},
		clitest.Case{Line: "agent --cluster c1", Code: 2, Stderr: "--cluster needs --exec"},
		clitest.Case{Line: "dns --listen 8600", Code: 2, Stderr: "--listen must be HOST:PORT"},
		clitest.Case{Line: "server --peers s1", Code: 2, Stderr: "must be KEY=VALUE"},
		clitest.Case{Line: "server --log-format json --nothing", Code: 2, Stderr: `"@message":"exiting"`},
		clitest.Case{Line: "dev --log-level loud", Code: 2, Stderr: "--log-level must be"})
}

func TestAnAgentSendsItsFlagsAndEndsIfTheyAreInvalid(t *testing.T) {
	answers := clitest.Answers{"GET /v1/placements": `{"items":[]}`, "POST /v1/hosts/h1/register": `400 {"code":"invalid","detail":"no such zone"}`}
	got := clitest.Run(t, answers, "", "agent --name h1 --label zone=a --resource cpu=3 --state-dir "+t.TempDir())
	if got.Code != 2 || !strings.Contains(strings.Join(got.Requests, "\n"), `{"labels":{"zone":"a"},"resources":{"cpu":"3",`) {
		t.Errorf("got %+v", got)
	}
}
