package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

const (
	// applyTimeout leaves time to decide and commit the largest request that a server takes.
	applyTimeout = time.Minute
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
		defer s.progress.begin("applying %s", contents(&apply))()
		before, err := s.currentObjects(&apply)
		if err != nil {
			return err
		}
		result, err := s.client.Apply(cmd.Context(), apply, s.options...)
		if err != nil {
			return err
		}
		s.errOut.warn(result.Warnings...)
		a := &applied{Result: result, Changes: before.changesBy(result.Events)}
		// The files are applied, so a failure from here on must not say otherwise by its exit code.
		if a.Pending, err = s.pendingAfter(&apply, result); err != nil {
			s.errOut.warn("the files were applied, but what is pending could not be read: " + err.Error())
		}
		return s.show(a, func() { s.showApplied(a) })
	})
	cmd.Flags().Lookup("force").Usage = "go ahead even if that strands replicas, takes another stack's objects, or prunes a whole stack"
	return cmd
}

func (s *session) showApplied(a *applied) {
	wide := s.format == formatWide
	listSome(s.out, a.Changes, wide, func(c objectChange) {
		if s.out.change(&c, ""); c.Action != created {
			s.out.changedFields(&c)
		}
	})
	listSome(s.out, placementEvents(a.Events), wide, func(e api.Event) { s.out.event(&e) })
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
