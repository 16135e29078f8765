package move

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func rebalanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Move replicas to where they meet more soft rules, or spread more evenly",
		Long: `Move replicas to where they meet more soft rules, or spread strictly more evenly, as after a zone
returns. Each moves at most once, and never at the cost of another's soft rule. Load alone moves nothing.

A workload with a handover makes one move in each run.`,
		Example: "  berth rebalance --dry-run\n  berth rebalance -l app=web --max-moves 5",
		Args:    usage.Args(0, 0),
	}
	var request api.Rebalance
	cmd.Flags().StringVarP(&request.Selector, "selector", "l", "", "only the workloads whose labels match this `selector`")
	cmd.Flags().IntVar(&request.MaxMoves, "max-moves", 100, "the most replicas to move")
	return session.Writing(cmd, session.LongTimeout, func(s *session.Session, _ []string) error {
		if request.MaxMoves < 1 {
			return usage.Errorf(cmd, "--max-moves must be at least 1; to move nothing, add --dry-run")
		}
		return s.ShowResult(s.Client.Rebalance(cmd.Context(), request, s.Options...))
	})
}
