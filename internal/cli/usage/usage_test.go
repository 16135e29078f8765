package usage_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/usage"
)

func TestParsePairs(t *testing.T) {
	if got, err := usage.ParsePairs[string]("--label", []string{"a=b=c", "d="}); err != nil || !maps.Equal(got, map[string]string{"a": "b=c", "d": ""}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range [][]string{{"a"}, {"a=1", "a=2"}} {
		if _, err := usage.ParsePairs[string]("--label", bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAMisspeltFlagGetsASuggestion(t *testing.T) {
	cmd := new(cobra.Command)
	cmd.Flags().Int("replicas", 1, "")
	if err := usage.ExplainFlagError(cmd, cmd.ParseFlags([]string{"--replica=2"})); !strings.Contains(err.Error(), `did you mean "--replicas"?`) {
		t.Errorf("got %v", err)
	}
}
