package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete host|workload|placement NAME... | -f PATH",
		Short: "Delete hosts or workloads, by name or as files declare them, or release a placement",
		Long: `Delete hosts or workloads. With -f, all that the files declare goes in one revision; give the
flags that they were applied with.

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
		case k == hostKind:
			return s.writeEach(args[1:], s.client.DeleteHost)
		case k == workloadKind:
			return s.writeEach(args[1:], s.client.DeleteWorkload)
		default:
			return s.writeEach(args[1:], s.onPlacement(s.client.Release))
		}
	})
	cmd.Flags().Lookup("force").Usage = "go ahead even if that strands replicas, or deletes another stack's objects"
	return cmd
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
