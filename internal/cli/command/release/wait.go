package release

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/await"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func waitCommand() *cobra.Command {
	cmd := session.Online(&cobra.Command{
		Use:   "wait WORKLOAD",
		Short: "Wait until a job is done, or until every replica of a service is serving",
		Long: `Wait until every replica of a job is done. For any other workload, wait until no rollout is under way
and every replica is serving, which takes a hook or an orchestrator that reports health.

The exit code is 1 as soon as a job's replica fails with no retry left, a rollout fails, or the workload
is deleted. It is also 1 if --timeout is given and runs out. A job that has already ended and been
deleted is looked up in the events that are kept.`,
		Example:           "  berth wait migrate\n  berth wait web --timeout 5m",
		Args:              usage.Args(1, 1),
		ValidArgsFunction: complete.First(complete.Workloads),
	}, session.DefaultTimeout, func(s *session.Session, args []string) error {
		if err := s.ResolveWorkloads(args); err != nil {
			return err
		}
		w, err := await.Workload(s, await.Serving, args[0])
		if w == nil {
			return err
		}
		return cmp.Or(s.Show(w, func() {}), err)
	})
	cmd.Flags().Lookup("timeout").Usage = "how long to wait, if it is given; otherwise how long to keep trying each request"
	return cmd
}
