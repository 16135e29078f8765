package advice_test

import (
	"testing"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/advice"
)

func TestStaleIsAdvisedOnlyWhereItExists(t *testing.T) {
	const down = "Run 'berth status' to see which servers are down."
	cmd, problem := new(cobra.Command), &api.Problem{Code: api.CodeNoQuorum}
	if got := advice.For(cmd, problem); got != down {
		t.Errorf("without the flag: %q", got)
	}
	cmd.Flags().Bool("stale", false, "")
	if got := advice.For(cmd, problem); got != down+" Reads work without a leader if you add --stale." {
		t.Errorf("with the flag: %q", got)
	}
}
