package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func moveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move ID|WORKLOAD/REPLICA",
		Short: "Move one replica to another host",
		Long: `Move one replica to another host, with any that near rules tie to it. It moves even if it is pinned.
If it has nowhere to go it stays, the reasons are printed, and the exit code is 1. A per-host replica,
or one whose workload has a handover in flight, is an error. Naming a host ends a back-off from it.`,
		Example:           "  berth move web/0\n  berth move 17 --to web-b1 --dry-run",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(placementNames),
	}
	to := cmd.Flags().String("to", "", "the `host` to move it to (default: the best other)")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		return s.writePlacement(args[0], func(ctx context.Context, id uint64, options ...client.Option) (*api.Result, error) {
			return s.client.Move(ctx, id, *to, options...)
		})
	})
}

func readyCommand() *cobra.Command {
	return writing(&cobra.Command{
		Use:               "ready ID|WORKLOAD/REPLICA",
		Short:             "Report that a starting placement is running, which ends its handover",
		Example:           "  berth ready web/0",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(placementNames),
	}, defaultTimeout, func(s *session, args []string) error { return s.writePlacement(args[0], s.client.Ready) })
}

func failCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "fail ID|WORKLOAD/REPLICA",
		Short:             "Report that a placement cannot run on its host, so that another is tried",
		Example:           "  berth fail 17 --message 'the disk is read-only'",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(placementNames),
	}
	message := cmd.Flags().String("message", "", "what went wrong, for the event")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		return s.writePlacement(args[0], func(ctx context.Context, id uint64, options ...client.Option) (*api.Result, error) {
			return s.client.Fail(ctx, id, *message, options...)
		})
	})
}
