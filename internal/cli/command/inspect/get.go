package inspect

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get hosts|workloads|placements|teams [NAME...]",
		Short: "List hosts, workloads, placements or teams",
		Example: `  berth get hosts -l zone=a
  berth get workloads web -o yaml
  berth get workloads --pending
  berth get workloads --team ml
  berth get workloads --stack shop
  berth get placements --host web-a1
  berth get placements --workload web --serving -o wide
  berth get teams                       what each uses, against its quota`,
		Args:              usage.Args(1, usage.Many),
		ValidArgsFunction: complete.Kind("s", complete.Each),
	}
	f := filterFlags(cmd, "placements")
	pending := cmd.Flags().Bool("pending", false, "only the workloads that have replicas with no host")
	serving := cmd.Flags().Bool("serving", false, "only the placements that are ready, on a host that is not lost")
	stack := cmd.Flags().String("stack", "", "only those that belong to this `stack`; a placement belongs to its workload's")
	complete.Flag(cmd, "stack", complete.Stacks)
	return session.Reading(cmd, func(s *session.Session, args []string) error {
		k, err := kind.Parse(args[0])
		names := args[1:]
		switch {
		case err != nil:
			return err
		case len(names) > 0 && (*f != filters{} || *pending || *serving || *stack != ""):
			return usage.Errorf(cmd, "give names or filters, not both")
		case k == kind.Team && *f != filters{}:
			return usage.Errorf(cmd, "teams take no filters but --stack; give names, or nothing for all")
		case k == kind.Host && f.team != "":
			return usage.Errorf(cmd, "--team narrows workloads and placements, as in 'berth get workloads --team ml'")
		case k != kind.Placement && f.host+f.workload != "":
			return usage.Errorf(cmd, "--host and --workload narrow placements; for %ss give names or --selector", k)
		case k != kind.Workload && *pending:
			return usage.Errorf(cmd, "--pending narrows workloads, as in 'berth get workloads --pending'")
		case k != kind.Placement && *serving:
			return usage.Errorf(cmd, "--serving narrows placements, as in 'berth get placements --serving'")
		}
		noun := string(k)
		s.Include(*pending, client.Pending())
		if *pending {
			noun = "pending " + noun
		}
		s.Include(*serving, client.Serving())
		if *serving {
			noun = "serving " + noun
		}
		if err := f.applyTo(s); err != nil {
			return err
		}
		switch k {
		case kind.Host:
			return get(s, noun, names, inStack(*stack, s.Client.Hosts, func(h api.Host) string { return h.Stack }), s.Client.Host, render.Printer.Hosts)
		case kind.Workload:
			return get(s, noun, names, inStack(*stack, s.Client.Workloads, func(w api.Workload) string { return w.Stack }), s.Workload, render.Printer.Workloads)
		case kind.Team:
			return get(s, noun, names, inStack(*stack, s.Client.Teams, func(t api.Team) string { return t.Stack }), s.Client.Team, render.Printer.Teams)
		default:
			return get(s, noun, names, placementsInStack(s, *stack), s.Placement, render.Printer.Placements)
		}
	})
}

func get[T any](s *session.Session, noun string, names []string,
	all lister[T],
	one func(context.Context, string, ...client.Option) (*T, error),
	tabulate func(p render.Printer, items []T, wide bool),
) (err error) {
	list := new(api.List[T])
	if len(names) == 0 {
		if list, err = all(s.Cmd.Context(), s.Options...); err != nil {
			return err
		}
	}
	for _, name := range names {
		item, err := one(s.Cmd.Context(), name, s.Options...)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, *item)
	}
	items := everyItem(list)
	switch {
	case s.Format == render.JSON && len(names) == 1:
		return s.Out.JSON(list.Items[0])
	case s.Format == render.JSON && len(names) > 1: // read one by one, so they share no revision to watch from
		return s.Out.JSON(map[string][]T{"items": list.Items})
	case s.Format == render.JSON:
		return s.Out.JSON(list)
	case len(items) == 0:
		s.ErrOut.Line("No %ss.", noun)
	case s.Format == render.YAML:
		return s.Out.YAML(render.Documents(items)...)
	default:
		tabulate(s.Out, items, s.Format == render.Wide)
	}
	return nil
}

// everyItem joins the three lists that one host's placements come in.
func everyItem[T any](list *api.List[T]) []T {
	return slices.Concat(list.Items, list.Waiting, list.Stopping)
}
