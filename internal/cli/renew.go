package cli

import (
	"github.com/spf13/cobra"
)

func renewCommand() *cobra.Command {
	return changing(&cobra.Command{
		Use:               "renew WORKLOAD...",
		Short:             "Start a workload's ttl afresh",
		Example:           "  berth renew job-12",
		Args:              arguments(1, many),
		ValidArgsFunction: completeEach(workloadNames),
	}, defaultTimeout, func(s *session, args []string) error {
		for _, name := range args {
			result, err := s.client.Renew(s.cmd.Context(), name, s.options...)
			if err == nil {
				err = s.show(result, func() { s.out.line("%s is renewed for %s.", name, result.Workload.TTL) })
			}
			if err != nil {
				return err
			}
		}
		s.remindOfDryRun()
		return nil
	})
}
