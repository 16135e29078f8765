package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/problem"
)

// findPlacement reads an id, or looks up a replica such as web/0. Of two in a handover it takes the newer.
func (s *session) findPlacement(ctx context.Context, name string) (uint64, error) {
	workload, replica, isReplica := strings.Cut(name, "/")
	if !isReplica {
		return parsePlacementID(name)
	}
	list, err := s.client.Placements(ctx, client.OfWorkload(workload))
	if err != nil {
		return 0, err
	}
	for _, p := range slices.Backward(list.Items) {
		if strconv.Itoa(p.Replica) == replica {
			return p.ID, nil
		}
	}
	return 0, problem.NotFound("placement of", name)
}

// onPlacement makes a write by id into one by name.
func (s *session) onPlacement(write func(context.Context, uint64, ...client.Option) (*api.Result, error)) writeByName {
	return func(ctx context.Context, name string, options ...client.Option) (*api.Result, error) {
		id, err := s.findPlacement(ctx, name)
		if err != nil {
			return nil, err
		}
		return write(ctx, id, options...)
	}
}

func moveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move ID|WORKLOAD/REPLICA",
		Short: "Move one replica to another host",
		Long: `Move one replica to another host, with any that near rules tie to it. It moves even if it is pinned.
If it has nowhere to go it stays, the reasons are printed, and the exit code is 1. A per-host replica,
or one whose workload has a handover in flight, is an error. Naming a host ends a back-off from it.`,
		Example: "  berth move web/0\n  berth move 17 --to web-b1 --dry-run",
		Args:    arguments(1, 1),
	}
	to := cmd.Flags().String("to", "", "the `host` to move it to (default: the best other)")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		return s.writeEach(args, s.onPlacement(func(ctx context.Context, id uint64, options ...client.Option) (*api.Result, error) {
			return s.client.Move(ctx, id, *to, options...)
		}))
	})
}

func readyCommand() *cobra.Command {
	return writing(&cobra.Command{
		Use:     "ready ID|WORKLOAD/REPLICA",
		Short:   "Report that a starting placement is running, which ends its handover",
		Example: "  berth ready web/0",
		Args:    arguments(1, 1),
	}, defaultTimeout, func(s *session, args []string) error { return s.writeEach(args, s.onPlacement(s.client.Ready)) })
}

func failCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fail ID|WORKLOAD/REPLICA",
		Short:   "Report that a placement cannot run on its host, so that another is tried",
		Example: "  berth fail 17 --message 'the disk is read-only'",
		Args:    arguments(1, 1),
	}
	message := cmd.Flags().String("message", "", "what went wrong, for the event")
	return writing(cmd, defaultTimeout, func(s *session, args []string) error {
		return s.writeEach(args, s.onPlacement(func(ctx context.Context, id uint64, options ...client.Option) (*api.Result, error) {
			return s.client.Fail(ctx, id, *message, options...)
		}))
	})
}

func renewCommand() *cobra.Command {
	return writing(&cobra.Command{
		Use:     "renew WORKLOAD...",
		Short:   "Start a workload's ttl afresh",
		Example: "  berth renew job-12",
		Args:    arguments(1, many),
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
	return writing(cmd, applyTimeout, func(s *session, _ []string) error {
		if request.MaxMoves < 1 {
			return usageError(cmd, "--max-moves must be at least 1; to move nothing, add --dry-run")
		}
		return s.showResult(s.client.Rebalance(cmd.Context(), request, s.options...))
	})
}

func brakeCommand() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "brake COMMAND",
		Short: "Override the brake on mass silence",
		Long: `While at least three hosts, and more than half of those with agents, are silent, none is marked lost:
the fault is then probably on Berth's side of the network. 'berth status' shows when this brake is on.`,
		Example: "  berth brake release --dry-run",
	}, writing(&cobra.Command{
		Use:     "release",
		Short:   "Mark the silent hosts lost, so that their replicas move",
		Example: "  berth brake release",
		Args:    arguments(0, 0),
	}, defaultTimeout, func(s *session, _ []string) error {
		return s.showResult(s.client.ReleaseBrake(s.cmd.Context(), s.options...))
	}))
}
