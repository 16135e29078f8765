package engine

import (
	"fmt"
	"iter"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// Apply declares and deletes many teams, hosts and workloads as one revision.
type Apply struct {
	stack     string
	prune     bool
	teams     []PutTeam
	hosts     []*spec.Declaration
	workloads []PutWorkload
	deletions api.Deletions
	// named has every object that the request mentions.
	named map[subject]bool
	// workloadsOnly refuses a prune that would delete a host or a team.
	workloadsOnly bool
}

// LimitToWorkloads refuses an apply that names a host or a team. Whether a prune reaches one depends on the
// state, so that is refused when it is decided.
func (op *Apply) LimitToWorkloads() error {
	op.workloadsOnly = true
	field := op.beyondWorkloads()
	if field == "" {
		return nil
	}
	p := problem.New(api.CodeForbidden, "only an admin may declare or delete %s; leave them out, or use an admin token", strings.TrimPrefix(field, "delete."))
	p.Field = field
	return p
}

// beyondWorkloads returns the first field that names a host or a team, if any does.
func (op *Apply) beyondWorkloads() (field string) {
	switch {
	case len(op.hosts) > 0:
		return "hosts"
	case len(op.teams) > 0:
		return "teams"
	case len(op.deletions.Hosts) > 0:
		return "delete.hosts"
	case len(op.deletions.Teams) > 0:
		return "delete.teams"
	}
	return ""
}

func (*Apply) subject() subject { return subject{} }

func (op *Apply) edit(t *transaction) error {
	if len(op.named) == 0 && !t.force {
		return spec.Invalid("body", "has no hosts and no workloads; force it if that is meant")
	}
	if err := op.remove(t); err != nil {
		return err
	}
	for _, put := range op.teams {
		if err := t.putTeam(put); err != nil {
			return err
		}
	}
	for _, d := range op.hosts {
		if err := t.declareHost(d, d.Stack); err != nil {
			return err
		}
	}
	for i, put := range op.workloads {
		if err := t.putWorkload(put); err != nil {
			return withinItem(fmt.Sprintf("workloads[%d]", i), err)
		}
	}
	t.adviseWhenSettled(op.workloads...)
	return op.removeTeams(t)
}

// withinItem says which item of an apply a refusal's field is in. A refusal that names no field stays as it is.
func withinItem(item string, err error) error {
	p := problem.From(err)
	if p.Field != "" {
		p.Field, p.Detail = item+"."+p.Field, item+"."+p.Detail
	}
	return p
}

func (op *Apply) remove(t *transaction) error {
	workloads := toDelete(op, op.deletions.Workloads, t.st.Workloads(), func(w *state.Workload) (subject, bool) {
		return subject{workload: w.Name}, w.Stack == op.stack && t.mayWrite(w.Spec.Team) && (w.Spec.Fixed || !t.isBridge())
	})
	hosts := toDelete(op, op.deletions.Hosts, t.st.Hosts(), func(h *state.Host) (subject, bool) {
		return subject{host: h.Name}, h.Stack == op.stack && t.tokenTeam() == ""
	})
	if op.workloadsOnly && len(hosts) > 0 {
		return op.forbidPruning("host", hosts[0])
	}
	if err := op.deleteEach(t, "workload", workloads, func(name string) Op { return DeleteWorkload{name} }); err != nil {
		return err
	}
	return op.deleteEach(t, "host", hosts, func(name string) Op { return DeleteHost{name} })
}

// removeTeams comes last, so that the same request may first delete a team's workloads or give them to another.
func (op *Apply) removeTeams(t *transaction) error {
	teams := toDelete(op, op.deletions.Teams, t.st.Teams(), func(team *state.Team) (subject, bool) {
		return subject{team: team.Name}, team.Stack == op.stack && t.tokenTeam() == ""
	})
	if op.workloadsOnly && len(teams) > 0 {
		return op.forbidPruning("team", teams[0])
	}
	return op.deleteEach(t, "team", teams, func(name string) Op { return DeleteTeam{name} })
}

// toDelete returns the names that a request lists for deletion and, if it prunes, those of the prunable objects that it does not mention.
func toDelete[T any](op *Apply, listed []string, all iter.Seq[T], identify func(T) (object subject, prunable bool)) []string {
	if !op.prune {
		return listed
	}
	for each := range all {
		if object, prunable := identify(each); prunable && !op.named[object] {
			listed = append(listed, object.name())
		}
	}
	return listed
}

func (op *Apply) forbidPruning(kind, name string) error {
	return problem.New(api.CodeForbidden, "pruning %s would delete the %s %s, which only an admin may do", op.stack, kind, name)
}

func (op *Apply) deleteEach(t *transaction, kind string, names []string, deletionOf func(name string) Op) error {
	for _, name := range names {
		deletion := deletionOf(name)
		object, exists := t.find(deletion.subject())
		if !exists {
			t.out.warn("there is no %s %s to delete", kind, name)
			continue
		}
		if err := t.checkOwner(kind, name, object.stack, op.stack); err != nil {
			return err
		}
		if err := deletion.edit(t); err != nil {
			return err
		}
	}
	return nil
}
