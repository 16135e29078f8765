package engine

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/spec"
)

// adviseWhenSettled warns of what is valid in some workloads but probably not what was meant.
func (t *transaction) adviseWhenSettled(workloads ...PutWorkload) {
	t.settled = func() error {
		for _, put := range workloads {
			if len(t.out.warnings) > maxWarnings {
				break
			}
			t.warnOfRancherLabels(put.Name, put.Spec.Labels)
			for _, advice := range t.Advice(t.st.Workload(put.Name)) {
				t.out.warn("%s: %s", put.Name, advice)
			}
		}
		return nil
	}
}

const rancherPrefix = "io.rancher."

// rancherNamespaces are where Rancher itself put labels that merely describe. Any other label under
// its prefix looks like a setting, and is none.
var rancherNamespaces = []string{
	"container", "host", "lb_service", "loadbalancer", "os", "project", "project_service",
	"service", "sidekicks", "stack", "stack_service", "cni", "network", "k8s",
}

func (t *transaction) warnOfRancherLabels(owner string, labels spec.Labels) {
	for _, l := range labels {
		rest, isRancher := strings.CutPrefix(spec.Fold(l.Key), rancherPrefix)
		if namespace, _, _ := strings.Cut(rest, "."); isRancher && !slices.Contains(rancherNamespaces, namespace) {
			t.out.warn("%s: Berth does not know the label %s, and treats it as an ordinary one", owner, l.Key)
		}
	}
}
