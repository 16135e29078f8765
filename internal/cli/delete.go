package cli

import "github.com/spf13/cobra"

func deleteCommand() *cobra.Command {
	return writing(&cobra.Command{
		Use:   "delete host|workload NAME...",
		Short: "Delete hosts or workloads",
		Long: `Delete hosts or workloads. A deleted host's replicas move in the same revision. A host whose
agent is alive is kept, cordoned, so that it cannot come back without its gates.`,
		Example: "  berth delete workload web\n  berth delete host web-a1 --dry-run",
		Args:    arguments(2, many),
	}, defaultTimeout, func(s *session, args []string) error {
		k, err := parseKind(args[0], hostKind, workloadKind)
		if err != nil {
			return err
		}
		if k == hostKind {
			return s.writeEach(args[1:], s.client.DeleteHost)
		}
		return s.writeEach(args[1:], s.client.DeleteWorkload)
	})
}
