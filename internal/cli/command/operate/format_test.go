package operate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestTheFormatIsShownAndStatusMentionsItOnlyIfItCanRise(t *testing.T) {
	for _, c := range []struct {
		format, s1, s2 int
		summary        string
		inStatus       bool
	}{
		{0, 0, 0, "The cluster is at format 1.\n", false},
		{1, 2, 0, "The cluster is at format 1. Format 2 needs an upgrade of s2.\n", true},
		{1, 2, 2, "The cluster is at format 1. Every server reads format 2: see 'berth format raise --help'.\n", true},
		{2, 2, 2, "The cluster is at format 2.\n", false},
	} {
		answers := clitest.Answers{"GET /v1/status": fmt.Sprintf(
			`{"quorum":true,"format":%d,"peers":[{"name":"s1","maxFormat":%d},{"name":"s2","maxFormat":%d}]}`, c.format, c.s1, c.s2)}
		table := fmt.Sprintf("NAME  VERSION  MAX-FORMAT\ns1    -        %d\ns2    -        %d\n", max(c.s1, 1), max(c.s2, 1))
		clitest.Check(t, answers,
			clitest.Case{Line: "format", Stdout: c.summary + table},
			clitest.Case{Line: "format -o json", Stdout: fmt.Sprintf(`"format": %d`, max(c.format, 1))})
		if got := clitest.Run(t, answers, "", "status"); got.Code != 0 || strings.Contains(got.Stdout, c.summary) != c.inStatus {
			t.Errorf("%+v: status printed:\n%s", c, got.Stdout)
		}
	}
}

func TestRaisingTheFormat(t *testing.T) {
	answering := func(answer string) clitest.Answers { return clitest.Answers{"POST /v1/format/raise": answer} }
	clitest.Check(t, answering(`{"events":[{"type":"format-raised","reason":"requested","message":"from 1 to 2"}]}`),
		clitest.Case{Line: "format raise", Stdout: "format-raised: from 1 to 2\n", Request: "POST /v1/format/raise"},
		clitest.Case{Line: "format raise --dry-run", Stdout: "format-raised", Stderr: "dry run", Request: "POST /v1/format/raise?dryRun=true"},
		clitest.Case{Line: "format lower", Code: 2, Stderr: "unexpected argument"})
	clitest.Check(t, answering(`{"warnings":["it is at 2"]}`), clitest.Case{Line: "format raise", Stdout: "Nothing changed.", Stderr: "warning: it is at 2"})
	clitest.Check(t, answering(`409 {"code":"old-servers","detail":"s2 is old"}`), clitest.Case{Line: "format raise", Code: 2, Stderr: "s2 is old\nNothing was changed. 'berth format'"})
	clitest.Check(t, nil, clitest.Case{Line: "format raise", Code: 2, Stderr: "too old to raise the format"})
}
