package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete host|workload NAME... | placement ID|WORKLOAD/REPLICA | -f PATH",
		Short: "Delete hosts or workloads, by name or as files declare them, or release a placement",
		Long: `Delete hosts or workloads, in one revision: all of them or none. With -f, all that the files
declare goes; give the flags that they were applied with.

A deleted host's replicas move in the same revision. A host whose agent is alive is kept, cordoned,
so that it cannot come back without its gates.

Deleting a placement releases its replica: the workload shrinks by one, and goes with its last.`,
		Example:           "  berth delete workload web\n  berth delete host web-a1 --dry-run\n  berth delete placement web/2\n  berth delete -f shop/ --stack shop",
		ValidArgsFunction: completeKind("", completeEach),
	}
	declared := addApplyFlags(cmd)
	files := declared.files
	cmd.Flags().Lookup("prune").Usage = "also delete the hosts and workloads of --stack that are not in the files"
	var fileOnly []*pflag.Flag
	cmd.Flags().VisitAll(func(f *pflag.Flag) { fileOnly = append(fileOnly, f) })
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(files.paths) > 0 {
			return onlyFiles(cmd, args)
		}
		for _, f := range fileOnly {
			if f.Changed {
				return usageError(cmd, "--%s goes with -f", f.Name)
			}
		}
		return arguments(2, many)(cmd, args)
	}
	writing(cmd, applyTimeout, func(s *session, args []string) error {
		if len(files.paths) > 0 {
			return s.deleteDeclared(declared)
		}
		switch k, err := parseKind(args[0]); {
		case err != nil:
			return err
		case k == placementKind && len(args) > 2:
			return usageError(cmd, "release one placement at a time, or use 'berth scale'")
		case k == placementKind:
			return s.writePlacement(args[1], s.client.Release)
		case k == hostKind:
			return deleteNamed(s, api.Deletions{Hosts: args[1:]}, s.client.DeleteHost, s.client.Host, func(h *api.Host) string { return h.Stack })
		default:
			return deleteNamed(s, api.Deletions{Workloads: args[1:]}, s.client.DeleteWorkload, s.client.Workload, func(w *api.Workload) string { return w.Stack })
		}
	})
	cmd.Flags().Lookup("force").Usage = "go ahead even if that strands replicas, or deletes another stack's objects"
	return cmd
}

// deleteNamed deletes several objects with an apply, to make one revision of it. It reads them first,
// since an apply must name their stack, and only warns of one that is missing.
func deleteNamed[T any](s *session, deletions api.Deletions,
	deleteOne func(context.Context, string, ...client.Option) (*api.Result, error),
	read func(context.Context, string, ...client.Option) (*T, error), stackOf func(*T) string,
) error {
	ctx, names := s.cmd.Context(), slices.Concat(deletions.Hosts, deletions.Workloads)
	if len(names) == 1 {
		return s.showResult(deleteOne(ctx, names[0], s.options...))
	}
	request := api.Apply{Delete: deletions}
	for _, name := range names {
		object, err := read(ctx, name)
		if err != nil {
			return err
		}
		request.Stack = cmp.Or(request.Stack, stackOf(object))
	}
	result, err := s.client.Apply(ctx, request, s.options...)
	if errors.Is(err, api.CodeExists) {
		return errors.New("these belong to several stacks; delete one stack's at a time, or add --force")
	}
	return s.showResult(result, err)
}

func (s *session) deleteDeclared(declared *applyFlags) error {
	in, err := declared.request(s.cmd)
	if err != nil {
		return err
	}
	request := api.Apply{Stack: in.Stack, Prune: in.Prune, Delete: api.Deletions{Hosts: namesOf(&in, hostKind), Workloads: namesOf(&in, workloadKind)}}
	// A request speaks for one stack, so the server refuses files that name several.
	for _, o := range objectsOf(&in) {
		request.Stack = cmp.Or(request.Stack, *o.stack)
	}
	return s.showResult(s.client.Apply(s.cmd.Context(), request, s.options...))
}
