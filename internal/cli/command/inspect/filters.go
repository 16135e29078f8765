package inspect

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/session"
)

// filters are the flags that narrow a list or a stream.
type filters struct{ selector, host, workload, team string }

func filterFlags(cmd *cobra.Command, of string) *filters {
	f := new(filters)
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "only those whose labels match this `selector`")
	cmd.Flags().StringVar(&f.host, "host", "", "only the "+of+" on this `host`")
	cmd.Flags().StringVar(&f.workload, "workload", "", "only the "+of+" of this `workload`")
	cmd.Flags().StringVar(&f.team, "team", "", "only those of this `team`")
	return f
}

func (f *filters) applyTo(s *session.Session) (err error) {
	if f.workload != "" {
		if f.workload, err = s.WorkloadName(s.Cmd.Context(), f.workload); err != nil {
			return err
		}
	}
	s.Include(f.selector != "", client.Selector(f.selector))
	s.Include(f.host != "", client.OnHost(f.host))
	s.Include(f.workload != "", client.OfWorkload(f.workload))
	s.Include(f.team != "", client.OfTeam(f.team))
	return nil
}
