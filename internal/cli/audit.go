package cli

import (
	"github.com/spf13/cobra"
)

func auditCommand() *cobra.Command {
	return online(&cobra.Command{
		Use:   "audit",
		Short: "Check every hard rule on every placement",
		Long: `Check every hard rule on every placement, with code that the scheduler does not share.
It exits 1 if a rule is broken. Servers at the same revision have the same digest.`,
		Example: "  berth audit\n  berth audit --server 10.0.0.2:7420",
		Args:    arguments(0, 0),
	}, defaultTimeout, func(s *session, _ []string) error {
		audit, err := s.client.Audit(s.cmd.Context())
		if err != nil {
			return err
		}
		err = s.show(audit, func() {
			found := "no violations"
			if len(audit.Violations) > 0 {
				found = count(len(audit.Violations), "violation")
			}
			s.out.toned(bad.when(len(audit.Violations) > 0), "revision %d: %s (digest %s)", audit.Revision, found, audit.Digest)
			t := s.out.table("  ")
			for _, v := range audit.Violations {
				t.row("placement "+number(v.Placement), v.Workload, v.Host, v.Message)
			}
			t.end()
		})
		if err == nil && len(audit.Violations) > 0 {
			return errNegative
		}
		return err
	})
}
