package fileflags

import (
	"errors"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
)

// ErrNothingDeclared is the error for files that hold no objects.
var ErrNothingDeclared = errors.New("the files declare no hosts and no workloads")

// DeclaresNothing reports whether a request has no host, workload or team.
func DeclaresNothing(apply *api.Apply) bool {
	return len(apply.Hosts)+len(apply.Workloads)+len(apply.Teams) == 0
}

// Object is a host, workload or team in a request. Stack points into the request, so that it can be set.
type Object struct {
	kind  kind.Kind
	name  string
	Stack *string
}

// Objects lists a request's hosts, then its teams, and then its workloads.
func Objects(apply *api.Apply) (objects []Object) {
	for i := range apply.Hosts {
		objects = append(objects, Object{kind.Host, apply.Hosts[i].Name, &apply.Hosts[i].Stack})
	}
	for i := range apply.Teams {
		objects = append(objects, Object{kind.Team, apply.Teams[i].Name, &apply.Teams[i].Stack})
	}
	for i := range apply.Workloads {
		objects = append(objects, Object{kind.Workload, apply.Workloads[i].Name, &apply.Workloads[i].Stack})
	}
	return objects
}

// Names lists the names of a request's objects of one kind.
func Names(apply *api.Apply, of kind.Kind) (names []string) {
	for _, o := range Objects(apply) {
		if o.kind == of {
			names = append(names, o.name)
		}
	}
	return names
}

// Summary counts what a request declares, as in "2 hosts and 1 workload".
func Summary(apply *api.Apply) string {
	hosts, workloads := render.Count(len(apply.Hosts), "host"), render.Count(len(apply.Workloads), "workload")
	if len(apply.Teams) == 0 {
		return hosts + " and " + workloads
	}
	return hosts + ", " + workloads + " and " + render.Count(len(apply.Teams), "team")
}
