package engine

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/strictjson"
)

// DecodeApply validates the body of an apply as it decodes it, since a list of all its items as they were written
// could take hundreds of megabytes.
func DecodeApply(body []byte) (*Apply, error) {
	op := &Apply{named: map[subject]bool{}}
	var rest api.Apply
	err := strictjson.DecodeApply(body, &rest,
		func(h *api.Host) error { return atItem("hosts", len(op.hosts), op.addHost, h) },
		func(w *api.Workload) error { return atItem("workloads", len(op.workloads), op.addWorkload, w) })
	if err != nil {
		return nil, err
	}
	return op, op.parse(&rest)
}

// ParseApply validates an apply.
func ParseApply(in *api.Apply) (*Apply, error) {
	op := &Apply{named: map[subject]bool{}}
	return op, op.parse(in)
}

func (op *Apply) parse(in *api.Apply) error {
	op.stack, op.prune, op.deletions = in.Stack, in.Prune, in.Delete
	if in.Prune && in.Stack == "" {
		return spec.Invalid("prune", "needs a stack, and deletes only that stack's objects")
	}
	if in.Stack != "" {
		if err := spec.CheckName(in.Stack); err != nil {
			return spec.Within("stack", err)
		}
	}
	err := cmp.Or(
		eachItem("teams", in.Teams, op.addTeam),
		eachItem("hosts", in.Hosts, op.addHost),
		eachItem("workloads", in.Workloads, op.addWorkload),
	)
	return cmp.Or(err,
		eachItem("teams", op.teams, func(put *PutTeam) error { return op.giveStack(&put.stack) }),
		eachItem("hosts", op.hosts, func(d **spec.Declaration) error { return op.giveStack(&(*d).Stack) }),
		eachItem("workloads", op.workloads, func(put *PutWorkload) error { return op.giveStack(&put.Stack) }),
		eachItem("delete.hosts", in.Delete.Hosts, func(name *string) error { return op.mention(subject{host: *name}) }),
		eachItem("delete.workloads", in.Delete.Workloads, func(name *string) error { return op.mention(subject{workload: *name}) }),
		eachItem("delete.teams", in.Delete.Teams, func(name *string) error { return op.mention(subject{team: *name}) }),
	)
}

func eachItem[T any](field string, items []T, add func(*T) error) error {
	for i := range items {
		if err := atItem(field, i, add, &items[i]); err != nil {
			return err
		}
	}
	return nil
}

func atItem[T any](field string, index int, add func(*T) error, item *T) error {
	if err := add(item); err != nil {
		return spec.Within(fmt.Sprintf("%s[%d]", field, index), err)
	}
	return nil
}

func (op *Apply) mention(object subject) error {
	name := object.name()
	if op.named[object] {
		return fmt.Errorf("%s is listed twice", name)
	}
	op.named[object] = true
	return spec.CheckName(name)
}

// giveStack gives an object the request's stack.
func (op *Apply) giveStack(stack *string) error {
	if op.stack != "" && *stack != "" && *stack != op.stack {
		return spec.Invalid("stack", "is %s, but the request's is %s", *stack, op.stack)
	}
	*stack = cmp.Or(*stack, op.stack)
	return nil
}

func (op *Apply) addTeam(team *api.Team) error {
	put, err := ParseTeam(team)
	if err != nil {
		return err
	}
	op.teams = append(op.teams, put)
	return spec.Within("name", op.mention(subject{team: put.name}))
}

func (op *Apply) addHost(h *api.Host) error {
	d, err := spec.ParseHost(h)
	if err != nil {
		return err
	}
	op.hosts = append(op.hosts, d)
	return spec.Within("name", op.mention(subject{host: d.Name}))
}

func (op *Apply) addWorkload(w *api.Workload) error {
	put, err := ParseWorkload(w)
	if err != nil {
		return err
	}
	op.workloads = append(op.workloads, put)
	return spec.Within("name", op.mention(subject{workload: put.Name}))
}
