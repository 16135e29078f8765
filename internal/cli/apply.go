package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const (
	// applyTimeout leaves time to decide and commit the largest request that a server takes.
	applyTimeout = time.Minute
	// maxReadOneByOne is how many objects are worth a request each, in place of one for the list.
	maxReadOneByOne = 16
	// maxExplained bounds the requests for reasons, each of which costs a pass over the hosts.
	maxExplained = 20
	// maxListed keeps each part of an apply's answer to a screen, without -o wide.
	maxListed = 40
)

// applyFlags are the flags that apply and diff share.
type applyFlags struct {
	files *fileFlags
	prune bool
}

func addApplyFlags(cmd *cobra.Command) *applyFlags {
	f := &applyFlags{files: addFileFlags(cmd).addHostFlags(cmd)}
	cmd.Flags().BoolVar(&f.prune, "prune", false, "delete the hosts and workloads of --stack that are not in the files")
	return f
}

func (f *applyFlags) request(cmd *cobra.Command) (api.Apply, error) {
	if f.prune && f.files.options.Stack == "" {
		return api.Apply{}, usageError(cmd, "--prune needs --stack, and deletes only that stack's objects")
	}
	apply, err := f.files.read(cmd)
	if force, _ := cmd.Flags().GetBool("force"); err == nil && declaresNothing(&apply) && !force {
		err = fmt.Errorf("%w; add --force if that is meant", errNothingDeclared)
	}
	apply.Prune = f.prune
	return apply, err
}

// applied is the answer of apply.
type applied struct {
	*api.Result
	Changes []objectChange `json:"changes"`
	// Pending has the workloads concerned that are short of hosts, the first few with their reasons.
	Pending []*api.Workload `json:"pending"`
}

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Declare the hosts and workloads in files, as one revision",
		Long: `Declare the hosts and workloads in files, as one revision: all of them or none. The files may be
Berth's own, Rancher, Compose or Swarm stacks, Kubernetes Nodes, or Ansible inventories.

Replicas that do not fit are pending until there is room. The exit code is 0 if the files were applied.
Long lists are cut short, except with -o wide.`,
		Example: `  berth apply -f hosts.yaml -f workloads/
  berth apply -f shop/ --stack shop --prune --env SCALE=3
  berth apply -f inventory.ini --agentless
  berth get workloads web -o yaml | sed 's/replicas: 3/replicas: 5/' | berth apply -f -`,
		Args: onlyFiles,
	}
	f := addApplyFlags(cmd)
	writing(cmd, applyTimeout, func(s *session, _ []string) error {
		apply, err := f.request(cmd)
		if err != nil {
			return err
		}
		before, err := s.currentObjects(&apply)
		if err != nil {
			return err
		}
		result, err := s.client.Apply(cmd.Context(), apply, s.options...)
		if err != nil {
			return err
		}
		s.errOut.warnings(result.Warnings)
		a := &applied{Result: result, Changes: before.changesBy(result.Events)}
		// The files are applied, so a failure from here on must not say otherwise by its exit code.
		if a.Pending, err = s.pendingAfter(&apply, result); err != nil {
			s.errOut.line("warning: the files were applied, but what is pending could not be read: %v", err)
		}
		return s.show(a, func() { s.showApplied(a) })
	})
	cmd.Flags().Lookup("force").Usage = "go ahead even if that strands replicas, takes another stack's objects, or prunes a whole stack"
	return cmd
}

// currentObjects reads what the cluster has of the objects in a request.
func (s *session) currentObjects(apply *api.Apply) (current objects, err error) {
	ctx := s.cmd.Context()
	current.hosts, err = readNamed(ctx, namesOf(apply, hostKind), s.client.Hosts, s.client.Host, func(h *api.Host) string { return h.Name })
	if err == nil {
		current.workloads, err = s.workloadsNamed(namesOf(apply, workloadKind))
	}
	return current, err
}

func (s *session) workloadsNamed(names []string) (map[string]*api.Workload, error) {
	return readNamed(s.cmd.Context(), names, s.client.Workloads, s.client.Workload, func(w *api.Workload) string { return w.Name })
}

// readNamed returns those of the named objects that exist, and perhaps others.
func readNamed[T any](ctx context.Context, names []string,
	all func(context.Context, ...client.Option) (*api.List[T], error),
	one func(context.Context, string, ...client.Option) (*T, error),
	nameOf func(*T) string,
) (map[string]*T, error) {
	found := map[string]*T{}
	if len(names) > maxReadOneByOne {
		list, err := all(ctx)
		for i := 0; err == nil && i < len(list.Items); i++ {
			found[nameOf(&list.Items[i])] = &list.Items[i]
		}
		return found, err
	}
	for _, name := range names {
		if object, err := one(ctx, name); err == nil {
			found[name] = object
		} else if !errors.Is(err, api.CodeNotFound) {
			return nil, err
		}
	}
	return found, nil
}

// pendingAfter returns the workloads that a request named or displaced, and that are short of hosts.
func (s *session) pendingAfter(apply *api.Apply, result *api.Result) ([]*api.Workload, error) {
	if s.dryRun {
		return pendingIn(result.Events), nil
	}
	names := namesOf(apply, workloadKind)
	for _, e := range result.Events {
		if e.Type == api.EventRemoved {
			names = append(names, e.Placement.Workload)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	pending := []*api.Workload{}
	workloads, err := s.workloadsNamed(names)
	if err != nil {
		return pending, err
	}
	for _, name := range names {
		w := workloads[name]
		if w == nil || !isShort(w) {
			continue
		}
		if w.Status.Reasons == nil && len(pending) < maxExplained {
			if w, err = s.client.Workload(s.cmd.Context(), name); err != nil {
				return pending, err
			}
		}
		pending = append(pending, w)
	}
	return pending, nil
}

// pendingIn returns the workloads that some events change and leave short of hosts.
func pendingIn(events []api.Event) []*api.Workload {
	pending := []*api.Workload{}
	for _, e := range events {
		if e.Type == api.EventWorkloadChanged && isShort(e.Workload) {
			pending = append(pending, e.Workload)
		}
	}
	return pending
}

func isShort(w *api.Workload) bool { return w.Status.Pending > 0 || w.PerHost && w.Status.Placed == 0 }

func (s *session) showApplied(a *applied) {
	wide := s.format == formatWide
	listSome(s.out, a.Changes, wide, func(c objectChange) {
		if s.out.line("%s %s %s", c.Kind, c.Name, c.Action); c.Action != created {
			s.out.changedFields(&c)
		}
	})
	listSome(s.out, placementEvents(a.Events), wide, func(e api.Event) { s.out.line("%s", eventText(&e)) })
	listSome(s.out, a.Pending, wide, s.out.shortOfHosts)
	switch {
	case len(a.Changes) == 0:
		s.out.line("Nothing changed.")
	case !s.dryRun:
		s.out.line("Applied as revision %d: %s.", a.Revision, tally(a.Changes))
	}
	if len(a.Pending) > maxExplained {
		s.errOut.line("Run 'berth why WORKLOAD' for the reasons that are not shown.")
	}
	if n := awaitingAgents(a.Events); n > 0 {
		s.errOut.line("No agent has registered %s. Work goes there once 'berth agent' runs, or after an apply with --agentless.", count(n, "declared host"))
	}
	s.remindOfDryRun()
}

func (p printer) shortOfHosts(w *api.Workload) {
	if w.Status.Pending > 0 {
		p.progress(w)
		return
	}
	p.line("%s: no host admits it", w.Name)
	p.reasons(w.Status.Reasons)
}

func listSome[T any](p printer, items []T, all bool, show func(T)) {
	for i, item := range items {
		if i == maxListed && !all {
			p.line("and %d more", len(items)-i)
			return
		}
		show(item)
	}
}

func placementEvents(events []api.Event) []api.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e api.Event) bool { return e.Placement == nil })
}

func awaitingAgents(events []api.Event) (hosts int) {
	for _, e := range events {
		if e.Type == api.EventHostChanged && e.Host.Status.State == api.HostDeclared {
			hosts++
		}
	}
	return hosts
}
