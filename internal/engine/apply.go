package engine

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/spec"
)

// Apply declares and deletes many hosts and workloads as one revision.
type Apply struct {
	stack     string
	prune     bool
	hosts     []*spec.Declaration
	workloads []PutWorkload
	deletions api.Deletions
	// named has every host and workload that the request mentions.
	named map[subject]bool
	// workloadsOnly refuses a prune that would delete a host.
	workloadsOnly bool
}

// ParseApply validates the body of an apply.
func ParseApply(in *api.Apply) (*Apply, error) {
	op := &Apply{stack: in.Stack, prune: in.Prune, deletions: in.Delete, named: map[subject]bool{}}
	if in.Prune && in.Stack == "" {
		return nil, spec.Invalid("prune", "needs a stack, and deletes only that stack's objects")
	}
	if in.Stack != "" {
		if err := spec.CheckName(in.Stack); err != nil {
			return nil, spec.Within("stack", err)
		}
	}
	return op, cmp.Or(
		eachItem("hosts", in.Hosts, op.addHost),
		eachItem("workloads", in.Workloads, op.addWorkload),
		eachItem("delete.hosts", in.Delete.Hosts, func(name *string) error { return op.mention(subject{host: *name}) }),
		eachItem("delete.workloads", in.Delete.Workloads, func(name *string) error { return op.mention(subject{workload: *name}) }),
	)
}

// LimitToWorkloads refuses an apply that names a host. Whether a prune reaches one depends on the
// state, so that is refused when it is decided.
func (op *Apply) LimitToWorkloads() error {
	op.workloadsOnly = true
	if len(op.hosts)+len(op.deletions.Hosts) > 0 {
		return problem.New(api.CodeForbidden, "only an admin may declare or delete hosts; leave them out, or use an admin token")
	}
	return nil
}

func eachItem[T any](field string, items []T, add func(*T) error) error {
	for i := range items {
		if err := add(&items[i]); err != nil {
			return spec.Within(fmt.Sprintf("%s[%d]", field, i), err)
		}
	}
	return nil
}

func (op *Apply) mention(object subject) error {
	name := object.host + object.workload
	if op.named[object] {
		return fmt.Errorf("%s is listed twice", name)
	}
	op.named[object] = true
	return spec.CheckName(name)
}

// include checks an object's name, and gives it the request's stack.
func (op *Apply) include(object subject, stack *string) error {
	if op.stack != "" && *stack != "" && *stack != op.stack {
		return spec.Invalid("stack", "is %s, but the request's is %s", *stack, op.stack)
	}
	*stack = cmp.Or(*stack, op.stack)
	return spec.Within("name", op.mention(object))
}

func (op *Apply) addHost(h *api.Host) error {
	d, err := spec.ParseHost(h)
	if err != nil {
		return err
	}
	op.hosts = append(op.hosts, d)
	return op.include(subject{host: d.Name}, &d.Stack)
}

func (op *Apply) addWorkload(w *api.Workload) error {
	put, err := ParseWorkload(w)
	if err == nil {
		err = op.include(subject{workload: put.Name}, &put.Stack)
	}
	op.workloads = append(op.workloads, put)
	return err
}

func (*Apply) subject() subject { return subject{} }

func (op *Apply) edit(t *transaction) error {
	if len(op.named) == 0 && !t.force {
		return spec.Invalid("body", "has no hosts and no workloads; force it if that is meant")
	}
	if err := op.remove(t); err != nil {
		return err
	}
	for _, d := range op.hosts {
		if err := t.declareHost(d, d.Stack); err != nil {
			return err
		}
	}
	for _, put := range op.workloads {
		if err := t.putWorkload(put); err != nil {
			return err
		}
	}
	t.adviseWhenSettled(op.workloads...)
	return nil
}

func (op *Apply) remove(t *transaction) error {
	workloads, hosts := op.deletions.Workloads, op.deletions.Hosts
	if op.prune {
		for w := range t.st.Workloads() {
			if w.Stack == op.stack && !op.named[subject{workload: w.Name}] {
				workloads = append(workloads, w.Name)
			}
		}
		for h := range t.st.Hosts() {
			if h.Stack == op.stack && !op.named[subject{host: h.Name}] {
				hosts = append(hosts, h.Name)
			}
		}
	}
	if op.workloadsOnly && len(hosts) > 0 {
		return problem.New(api.CodeForbidden, "pruning %s would delete the host %s, which only an admin may do", op.stack, hosts[0])
	}
	for _, name := range workloads {
		if w := t.st.Workload(name); w == nil {
			t.out.warn("there is no workload %s to delete", name)
		} else if err := t.deleteOwned("workload", name, w.Stack, op.stack, DeleteWorkload{name}); err != nil {
			return err
		}
	}
	for _, name := range hosts {
		if h := t.st.Host(name); h == nil {
			t.out.warn("there is no host %s to delete", name)
		} else if err := t.deleteOwned("host", name, h.Stack, op.stack, DeleteHost{name}); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) deleteOwned(kind, name, owner, claimant string, deletion Op) error {
	if err := t.checkOwner(kind, name, owner, claimant); err != nil {
		return err
	}
	return deletion.edit(t)
}
