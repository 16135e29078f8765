package nodes_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/kube/internal/nodes"
	"github.com/berth/berth/kube/internal/podspec"
)

type labels = map[string]string

func sampleNode(written string) *v1.Node {
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n1", ResourceVersion: "7", Labels: labels{v1.LabelHostname: "n1", "disk": "hdd"}},
		Spec: v1.NodeSpec{Taints: []v1.Taint{
			{Key: v1.TaintNodeNotReady, Effect: v1.TaintEffectNoExecute},
			{Key: "pool", Value: "a", Effect: v1.TaintEffectNoSchedule},
		}},
		Status: v1.NodeStatus{Allocatable: v1.ResourceList{"cpu": resource.MustParse("1500m"), "pods": resource.MustParse("110")}},
	}
	if written != "" {
		node.Annotations = labels{nodes.WrittenAnnotation: written}
	}
	return node
}

// accepted returns a Node's report as Berth stores it.
func accepted(t *testing.T, node *v1.Node) api.HostSide {
	t.Helper()
	report := nodes.Report(node, "c1")
	parsed, err := spec.ParseReport(node.Name, &report)
	if err != nil || !report.Merge || !report.Agentless {
		t.Fatalf("report %+v: %v", report, err)
	}
	side := parsed.Side.API()
	return api.HostSide{Labels: side.Labels, Taints: side.Taints, Resources: side.Resources}
}

func TestReportHasTheNodeLessWhatTheBridgeWrote(t *testing.T) {
	node := sampleNode(`{"labels":["disk","kubernetes.io/hostname"],"taints":["node.kubernetes.io/not-ready:NoExecute","pool:NoSchedule"]}`)
	node.Labels["berth/host"] = "x"
	node.Spec.Unschedulable = true
	node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule})
	node.Status.Allocatable["ephemeral-storage"] = resource.MustParse("7Ei")
	node.Status.Allocatable["hugepages-1Gi"] = resource.MustParse("0")
	want := api.HostSide{
		Labels:    labels{v1.LabelHostname: "n1", podspec.ClusterLabel: "c1", podspec.LabelKey("berth/host"): "x"},
		Taints:    []string{"node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unschedulable:NoSchedule"},
		Resources: api.Resources{"cpu": "1500m", "pods": "110", "ephemeral-storage": "4Pi"},
	}
	if got := accepted(t, node); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	node.Spec.Taints = nil
	if got := accepted(t, node).Taints; !slices.Equal(got, want.Taints[1:]) {
		t.Errorf("a cordoned Node that has no taint yet reports %q", got)
	}
}

func TestNodePastALimitOffersNoRoomAndStaysInItsZone(t *testing.T) {
	for excess, grow := range map[string]func(*v1.Node, string){
		"over-1023-labels": func(n *v1.Node, key string) { n.Labels[key] = "" },
		"over-64-taints": func(n *v1.Node, key string) {
			n.Spec.Taints = append(n.Spec.Taints, v1.Taint{Key: key, Effect: v1.TaintEffectNoSchedule})
		},
		"over-64-resources": func(n *v1.Node, key string) { n.Status.Allocatable[v1.ResourceName(key)] = resource.MustParse("1") },
	} {
		node := sampleNode("")
		node.Labels[v1.LabelTopologyZone] = "z1"
		var side api.HostSide
		for i := range 1030 { // Berth must accept the report at every size.
			grow(node, fmt.Sprint("a.example.com/k", i))
			side = accepted(t, node)
		}
		if len(side.Resources) > 0 || side.Labels[v1.LabelTopologyZone] != "z1" || side.Labels[podspec.ClusterLabel] != "c1" ||
			!slices.Contains(side.Taints, "k8s:too-large="+excess+":NoSchedule") {
			t.Errorf("%s: %+v", excess, side)
		}
	}
}

func TestPlan(t *testing.T) {
	const both = `{"labels":["disk"],"taints":["pool:NoSchedule"]}`
	ssd := "ssd"
	for name, c := range map[string]struct {
		written  string
		declared api.HostSide
		edits    map[string]*string
		// Each line must start with its text.
		steps, warnings []string
	}{
		"nothing declared": {},
		"already written":  {written: both, declared: api.HostSide{Labels: labels{"disk": "hdd"}, Taints: []string{"pool=a:NoSchedule"}}},
		"new": {
			declared: api.HostSide{Labels: labels{"rack": ""}, Taints: []string{"pool:NoExecute"}},
			steps:    []string{"+ label rack=", "+ taint pool:NoExecute"},
		},
		"changed": {
			declared: api.HostSide{Labels: labels{"disk": "ssd"}, Taints: []string{"pool=b:NoSchedule"}},
			steps:    []string{"~ label disk=ssd (was hdd)", "~ taint pool=b:NoSchedule (was a)"},
		},
		"adopted": {
			declared: api.HostSide{Labels: labels{"disk": "hdd"}, Taints: []string{"pool=a:NoSchedule"}},
			steps:    []string{"= label disk=hdd", "= taint pool=a:NoSchedule"},
		},
		"dropped":               {written: both, steps: []string{"- label disk=hdd", "- taint pool=a:NoSchedule"}},
		"dropped and gone":      {written: `{"labels":["rack"]}`, steps: []string{"~ annotation"}},
		"unreadable annotation": {written: `{"labels":["disk"],"taints":3}`, steps: []string{"~ annotation"}},
		"removed":               {declared: api.HostSide{RemoveLabels: []string{"disk", "absent"}}, steps: []string{"- label disk=hdd"}},
		"edited": {
			declared: api.HostSide{Labels: labels{"disk": "hdd"}}, edits: map[string]*string{"disk": nil, "cache": &ssd},
			steps: []string{"+ label cache=ssd", "- label disk=hdd"},
		},
		"not the bridge's to write": {
			declared: api.HostSide{Labels: labels{v1.LabelOSStable: "plan9"}, RemoveLabels: []string{v1.LabelHostname}, Taints: []string{v1.TaintNodeUnreachable + ":NoExecute"}},
			warnings: []string{"label kubernetes.io/hostname is left", "label kubernetes.io/os is left", "taint node.kubernetes.io/unreachable:NoExecute is not"},
		},
		"printed and applied again": {
			declared: api.HostSide{Labels: labels{v1.LabelHostname: "n1", podspec.ClusterLabel: "c1"}, Taints: []string{v1.TaintNodeNotReady + ":NoExecute"}},
		},
		"refused values keep the old ones": {
			written:  both,
			declared: api.HostSide{Labels: labels{"disk": "very fast", "a b": "", "rack": "r1"}, Taints: []string{"pool=a:b:NoSchedule", "t=1:NoSchedule", "t=2:NoSchedule"}},
			steps:    []string{"+ label rack=r1", "+ taint t=1:NoSchedule"},
			warnings: []string{`label "a b" is not`, `label "disk" is not`, `taint "pool=a:b:NoSchedule" is not`, `taint "t=2:NoSchedule" is not`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := sampleNode(c.written)
			declared := maps.Clone(c.declared.Labels)
			change := nodes.Plan(node, &api.Host{Status: &api.HostStatus{Declared: c.declared, Edits: c.edits}})
			if !slices.EqualFunc(change.Steps, c.steps, strings.HasPrefix) || !slices.EqualFunc(change.Warnings, c.warnings, strings.HasPrefix) {
				t.Errorf("steps %q, warnings %q", change.Steps, change.Warnings)
			}
			if !reflect.DeepEqual(node, sampleNode(c.written)) || !maps.Equal(declared, c.declared.Labels) {
				t.Error("planning changed what the caches hold")
			}
		})
	}
}
