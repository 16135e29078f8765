package cli

import (
	"strconv"

	"github.com/spf13/cobra"
)

func scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale WORKLOAD REPLICAS",
		Short: "Set a workload's replica count",
		Long: `Set a workload's replica count. New replicas that do not fit are pending until there is room.
Scaling down removes the replicas whose loss best keeps the spread.`,
		Example:           "  berth scale web 5\n  berth scale web --replicas 2 --dry-run",
		Args:              arguments(1, 2),
		ValidArgsFunction: completeFirst(workloadNames),
	}
	flag := cmd.Flags().String("replicas", "", "the `count`, in place of the second argument")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		if cmd.Flags().Changed("replicas") {
			args = append(args, *flag)
		}
		if len(args) != 2 {
			return usageError(cmd, "give the replica count once, as in 'berth scale %s 3'", args[0])
		}
		replicas, err := strconv.Atoi(args[1])
		if err != nil {
			return usageError(cmd, "the replica count must be a whole number, not %q", args[1])
		}
		return s.showResult(s.client.Scale(cmd.Context(), args[0], replicas, s.options...))
	})
}
