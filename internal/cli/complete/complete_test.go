package complete_test

import (
	"testing"

	"github.com/berth/berth/internal/cli/clitest"
)

func TestWordsAreCompleted(t *testing.T) {
	answers := clitest.Answers{
		"GET /v1/workloads":  `{"items":[{"name":"web"},{"name":"db"},{"name":"$(bad)"}]}`,
		"GET /v1/placements": `{"items":[{"id":4,"workload":"web","host":"h1"}]}`,
	}
	for line, want := range map[string]string{
		"get w":               "workloads\n",
		"renew w":             "web\n",
		"renew web w":         "",
		"renew $":             "",
		"events --workload d": "db\n",
		"move 4":              "4\tweb/0 on h1\n",
		"move w":              "web/0\ton h1\n",
		"cordon h":            "", // the server refuses
		"status -o j":         "json\n",
	} {
		if got := clitest.Run(t, answers, "", "__complete "+line); got.Stdout != want+":4\n" {
			t.Errorf("%s: got %q, want %q", line, got.Stdout, want)
		}
	}
}
