package cli

import (
	"context"
	"errors"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// maxReadOneByOne is how many objects are worth a request each, in place of one for the list.
const maxReadOneByOne = 16

// objects holds hosts and workloads by name.
type objects struct {
	hosts     map[string]*api.Host
	workloads map[string]*api.Workload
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
