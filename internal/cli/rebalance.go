package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

func rebalanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Move replicas to where they meet more soft rules, or spread more evenly",
		Long: `Move replicas to where they meet more soft rules, or spread strictly more evenly, as after a zone
returns. Each moves at most once, and never at the cost of another's soft rule. Load alone moves nothing.

A workload with a handover makes one move in each run.`,
		Example: "  berth rebalance --dry-run\n  berth rebalance -l app=web --max-moves 5",
		Args:    arguments(0, 0),
	}
	var request api.Rebalance
	cmd.Flags().StringVarP(&request.Selector, "selector", "l", "", "only the workloads whose labels match this `selector`")
	cmd.Flags().IntVar(&request.MaxMoves, "max-moves", 100, "the most replicas to move")
	return changing(cmd, applyTimeout, func(s *session, _ []string) error {
		if request.MaxMoves < 1 {
			return usageError(cmd, "--max-moves must be at least 1; to move nothing, add --dry-run")
		}
		return s.showResult(s.client.Rebalance(cmd.Context(), request, s.options...))
	})
}
