package cli

import (
	"errors"

	"github.com/berth/berth/api"
)

var errNothingDeclared = errors.New("the files declare no hosts and no workloads")

func declaresNothing(apply *api.Apply) bool { return len(apply.Hosts)+len(apply.Workloads) == 0 }

// declared is what hosts and workloads have in common.
type declared struct {
	kind  kind
	name  string
	stack *string
}

func objectsOf(apply *api.Apply) (objects []declared) {
	for i := range apply.Hosts {
		objects = append(objects, declared{hostKind, apply.Hosts[i].Name, &apply.Hosts[i].Stack})
	}
	for i := range apply.Workloads {
		objects = append(objects, declared{workloadKind, apply.Workloads[i].Name, &apply.Workloads[i].Stack})
	}
	return objects
}

func namesOf(apply *api.Apply, of kind) (names []string) {
	for _, o := range objectsOf(apply) {
		if o.kind == of {
			names = append(names, o.name)
		}
	}
	return names
}

// contents counts what a request declares, as in "2 hosts and 1 workload".
func contents(apply *api.Apply) string {
	return count(len(apply.Hosts), "host") + " and " + count(len(apply.Workloads), "workload")
}
