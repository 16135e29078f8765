package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/manifest"
)

// filters are the flags that narrow a list or a stream.
type filters struct{ selector, host, workload string }

func filterFlags(cmd *cobra.Command, of string) *filters {
	f := new(filters)
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "only those whose labels match this `selector`")
	cmd.Flags().StringVar(&f.host, "host", "", "only the "+of+" on this `host`")
	cmd.Flags().StringVar(&f.workload, "workload", "", "only the "+of+" of this `workload`")
	return f
}

func (f *filters) applyTo(s *session) {
	s.include(f.selector != "", client.Selector(f.selector))
	s.include(f.host != "", client.OnHost(f.host))
	s.include(f.workload != "", client.OfWorkload(f.workload))
}

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get hosts|workloads|placements [NAME...]",
		Short: "List hosts, workloads or placements",
		Example: `  berth get hosts -l zone=a
  berth get workloads web -o yaml
  berth get workloads --pending
  berth get placements --host web-a1`,
		Args:              arguments(1, many),
		ValidArgsFunction: completeKind("s", completeEach),
	}
	f := filterFlags(cmd, "placements")
	pending := cmd.Flags().Bool("pending", false, "only the workloads that have replicas waiting for a host")
	return reading(cmd, func(s *session, args []string) error {
		k, err := parseKind(args[0])
		names := args[1:]
		switch {
		case err != nil:
			return err
		case len(names) > 0 && (*f != filters{} || *pending):
			return usageError(cmd, "give names or filters, not both")
		case k != placementKind && f.host+f.workload != "":
			return usageError(cmd, "--host and --workload narrow placements; for %ss give names or --selector", k)
		case k != workloadKind && *pending:
			return usageError(cmd, "--pending narrows workloads, as in 'berth get workloads --pending'")
		}
		noun := string(k)
		if s.include(*pending, client.Pending()); *pending {
			noun = "pending " + noun
		}
		switch f.applyTo(s); k {
		case hostKind:
			return get(s, noun, names, s.client.Hosts, s.client.Host, printer.hosts)
		case workloadKind:
			return get(s, noun, names, s.client.Workloads, s.client.Workload, printer.workloads)
		default:
			return get(s, noun, names, s.client.Placements, s.placement, printer.placements)
		}
	})
}

func get[T any](s *session, noun string, names []string,
	all func(context.Context, ...client.Option) (*api.List[T], error),
	one func(context.Context, string, ...client.Option) (*T, error),
	tabulate func(p printer, items []T, wide bool),
) (err error) {
	list := new(api.List[T])
	if len(names) == 0 {
		if list, err = all(s.cmd.Context(), s.options...); err != nil {
			return err
		}
	}
	for _, name := range names {
		item, err := one(s.cmd.Context(), name, s.options...)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, *item)
	}
	switch {
	case s.format == formatJSON && len(names) == 1:
		return writeJSON(s.out.w, list.Items[0])
	case s.format == formatJSON && len(names) > 1: // read one by one, so they share no revision to watch from
		return writeJSON(s.out.w, map[string][]T{"items": list.Items})
	case s.format == formatJSON:
		return writeJSON(s.out.w, list)
	case len(list.Items) == 0:
		s.errOut.line("No %ss.", noun)
	case s.format == formatYAML:
		return manifest.WriteYAML(s.out.w, documents(list.Items)...)
	default:
		tabulate(s.out, list.Items, s.format == formatWide)
	}
	return nil
}
