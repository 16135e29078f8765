package inspect

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func auditCommand() *cobra.Command {
	return session.Online(&cobra.Command{
		Use:   "audit",
		Short: "Check every hard rule on every placement",
		Long: `Check every hard rule on every placement, with code that the scheduler does not share.
It exits 1 if a rule is broken. What fixed placements break is listed apart, as breaches, and does not count.
Servers at the same revision have the same digest.`,
		Example: "  berth audit\n  berth audit --server 10.0.0.2:7420",
		Args:    usage.Args(0, 0),
	}, session.DefaultTimeout, func(s *session.Session, _ []string) error {
		audit, err := s.Client.Audit(s.Cmd.Context())
		if err != nil {
			return err
		}
		err = s.Show(audit, func() {
			found := "no violations"
			if len(audit.Violations) > 0 {
				found = render.Count(len(audit.Violations), "violation")
			}
			s.Out.Colored(render.Bad.When(len(audit.Violations) > 0), "revision %d: %s (digest %s)", audit.Revision, found, audit.Digest)
			printViolations(s.Out, audit.Violations)
			if len(audit.Breaches) > 0 {
				s.Out.Colored(render.Caution, "Fixed placements cause %s, which Berth does not repair:", breaches(len(audit.Breaches)))
				printViolations(s.Out, audit.Breaches)
			}
		})
		if err == nil && len(audit.Violations) > 0 {
			return session.ErrNegative
		}
		return err
	})
}

func breaches(n int) string {
	if n == 1 {
		return "1 breach"
	}
	return strconv.Itoa(n) + " breaches"
}

func printViolations(p render.Printer, violations []api.Violation) {
	t := p.Table("  ")
	for _, v := range violations {
		t.Row("placement "+render.Number(v.Placement), cmp.Or(v.DisplayName, v.Workload), v.Host, v.Message)
	}
	t.End()
}
