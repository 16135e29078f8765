package operate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestATokensSecretGoesToANewPrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ci.token")
	line := "token create ci --role viewer --out " + path
	clitest.Check(t, clitest.Answers{"POST /v1/tokens": `409 {"code":"exists","detail":"taken"}`}, clitest.Case{Line: line, Code: 2, Stderr: "taken"})
	clitest.Check(t, clitest.Answers{"POST /v1/tokens": `{"token":{"name":"ci","role":"viewer"},"secret":"hush"}`},
		clitest.Case{Line: line, Stderr: "Its secret is in"},
		clitest.Case{Line: line, Code: 2, Stderr: "file exists"},
		clitest.Case{Line: line + " --dry-run", Stderr: "dry run"})
	content, _ := os.ReadFile(path) // Stat fails too
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || string(content) != "hush\n" {
		t.Errorf("the file is %v (%v), and holds %q", info, err, content)
	}
}

func TestABadBackupDoesNotReplaceAGoodOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "berth.backup")
	if err := os.WriteFile(path, []byte("good"), 0o600); err != nil {
		t.Fatal(err)
	}
	clitest.Check(t, clitest.Answers{"GET /v1/snapshot": "bad"}, clitest.Case{Line: "snapshot save " + path, Code: 2, Stderr: "no good"})
	if content, err := os.ReadFile(path); string(content) != "good" {
		t.Errorf("the file holds %q (%v)", content, err)
	}
}

func TestPeers(t *testing.T) {
	clitest.Check(t, clitest.Answers{"DELETE /v1/peers/s3": `{}`},
		clitest.Case{Line: "peer remove s3 --dry-run", Stdout: "The checks pass.", Stderr: "dry run", Request: "DELETE /v1/peers/s3?dryRun=true"},
		clitest.Case{Line: "peer drop s3", Code: 2, Stderr: "unexpected argument"})
}

func TestATokensTeam(t *testing.T) {
	clitest.Check(t, clitest.Answers{"GET /v1/tokens": `{"items":[{"name":"ci","role":"reviewer","team":"ml"},{"name":"root","role":"admin"}]}`},
		clitest.Case{Line: "token list", Stdout: "NAME  ROLE      TEAM  HOST"},
		clitest.Case{Line: "token create ci --role orchestrator --team=", Code: 2, Stderr: "--team is empty"},
		clitest.Case{Line: "token create ci", Code: 2, Stderr: "viewer, reviewer, operator, agent, bridge, orchestrator, admin or join"})
	clitest.Check(t, clitest.Answers{"GET /v1/tokens": `{"items":[{"name":"root","role":"admin"}]}`},
		clitest.Case{Line: "token list", Stdout: "NAME  ROLE   HOST  CREATED"})
}
