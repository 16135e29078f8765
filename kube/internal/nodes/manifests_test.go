package nodes_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/kube/internal/kubeapi"
)

func TestRolesGrantWhatTheBridgeNeedsAndNoMore(t *testing.T) {
	for file, use := range map[string]kubeapi.Use{"rbac.yaml": kubeapi.ToSchedule, "rbac-write-labels.yaml": kubeapi.ToWriteLabels} {
		var needed []string
		for _, permission := range kubeapi.Permissions {
			for _, verb := range permission.Verbs {
				if permission.For&use != 0 {
					needed = append(needed, verb+" /"+permission.Resource)
				}
			}
		}
		slices.Sort(needed)
		if granted := grantedBy(t, file); !slices.Equal(granted, slices.Compact(needed)) {
			t.Errorf("%s grants\n%q\nand the bridge needs\n%q", file, granted, needed)
		}
	}
}

// grantedBy returns each "verb group/resource" of the roles in a file, sorted.
func grantedBy(t *testing.T, file string) (granted []string) {
	text, err := os.ReadFile("../../../deploy/kubernetes/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var role struct {
			Rules []struct{ APIGroups, Resources, Verbs []string }
		}
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					granted = append(granted, verb+" "+strings.Join(rule.APIGroups, ",")+"/"+resource)
				}
			}
		}
	}
	slices.Sort(granted)
	return granted
}
