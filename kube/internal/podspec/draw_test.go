package podspec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/kube/internal/kubetest"
)

type labels = map[string]string

const (
	zone, hostname = v1.LabelTopologyZone, v1.LabelHostname
	gpu            = "example.com/gpu"
	drawnVolumes   = 40
	probesPerCase  = 3
)

// vocabulary has each label's values. They are few, so that rules often meet.
type vocabulary []struct {
	key    string
	values []string
}

var (
	nodeLabels = vocabulary{
		{zone, []string{"a", "b", "c"}},
		{"berth/rack", []string{"r1", "r2", ""}},
		{"disk", []string{"ssd", "in"}},
		{"cores", []string{"4", "08", "16", "many"}},
	}
	podLabels       = vocabulary{{"app", []string{"web", "db"}}, {"berth/workload", []string{"x", "X", ""}}}
	namespaceLabels = vocabulary{{"env", []string{"prod", "test", "none"}}, {v1.LabelMetadataName, []string{"red", "green", "blue"}}}
	namespaces      = []*v1.Namespace{
		kubetest.NewNamespace("red", labels{"env": "prod"}), kubetest.NewNamespace("green", labels{"env": "prod"}), kubetest.NewNamespace("blue", nil),
	}
	topologyKeys = []string{zone, zone, hostname, "berth/rack"}
	effects      = []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute, v1.TaintEffectPreferNoSchedule}
)

// scene is one case: a cluster, and the pods that are offered to it, each by itself.
type scene struct {
	Nodes  []*v1.Node
	Bound  []*v1.Pod
	Probes []*v1.Pod
	// Terminating names some of Bound, and Resizing has a patch to the status of others.
	Terminating []string
	Resizing    map[string]string
}

// dice draws objects that the API server accepts.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice           { return dice{rand.New(rand.NewPCG(seed, 0))} }
func (d dice) percent(chance int) bool   { return d.IntN(100) < chance }
func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some draws from one to most items.
func some[T any](d dice, most int, draw func() T) []T {
	items := make([]T, 1+d.IntN(most))
	for i := range items {
		items[i] = draw()
	}
	return items
}

func (d dice) scene() scene {
	s := scene{Resizing: map[string]string{}}
	for i := range 2 + d.IntN(6) {
		s.Nodes = append(s.Nodes, d.node(fmt.Sprint("n", i)))
	}
	for i := range d.IntN(13) {
		pod := d.pod(fmt.Sprint("bound", i), 20)
		pod.Spec.NodeName = pick(d, s.Nodes...).Name
		s.Bound = append(s.Bound, pod)
		if d.percent(10) {
			s.Terminating = append(s.Terminating, pod.Name)
		} else if d.percent(5) {
			s.Resizing[pod.Name] = `{"status": {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "1500m"}}}]}}`
		}
	}
	for i := range probesPerCase {
		s.Probes = append(s.Probes, d.probe(fmt.Sprint("probe", i)))
	}
	return s
}

func (d dice) labels(words vocabulary, chance int) labels {
	drawn := labels{}
	for _, word := range words {
		if d.percent(chance) {
			drawn[word.key] = pick(d, word.values...)
		}
	}
	return drawn
}

func (d dice) node(name string) *v1.Node {
	node := kubetest.NewNode(name, pick(d, "1", "4", "8", "8"), pick(d, "1Gi", "4Gi", "8G", "8G"), d.labels(nodeLabels, 90))
	for resource, amount := range kubetest.Amounts("pods", pick(d, "2", "5", "110", "110", "110"), gpu, pick(d, "0", "1", "4"), "ephemeral-storage", "2Gi") {
		node.Status.Allocatable[resource] = amount
	}
	if d.percent(15) {
		node.Labels[v1.LabelFailureDomainBetaZone] = pick(d, "a", "b")
	}
	for _, key := range []string{"pool", "example.com/spot"} {
		if d.percent(15) {
			node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: key, Value: pick(d, "", "x", "y"), Effect: pick(d, effects...)})
		}
	}
	if d.percent(5) {
		node.Spec.Unschedulable = true // a controller adds the taint
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule})
	}
	return node
}

// pod draws what bears on other pods. The chance is that of anti-affinity.
func (d dice) pod(name string, chance int) *v1.Pod {
	pod := kubetest.NewPod(pick(d, "red", "red", "red", "red", "red", "red", "green", "blue"), name, "0", "0", d.labels(podLabels, 85))
	spec := &pod.Spec
	spec.SchedulerName, spec.Affinity = v1.DefaultSchedulerName, &v1.Affinity{}
	spec.Containers[0] = d.container("main")
	if d.percent(15) {
		spec.Containers = append(spec.Containers, d.container("second"))
		spec.Containers[1].Ports = nil // the API server refuses a port that is listed twice
	}
	for i := 0; i < 3 && d.percent(20); i++ {
		spec.InitContainers = append(spec.InitContainers, d.container(fmt.Sprint("init", i)))
		if d.percent(50) {
			spec.InitContainers[i].RestartPolicy = new(v1.ContainerRestartPolicyAlways)
		}
	}
	if len(spec.Containers)+len(spec.InitContainers) == 1 && d.percent(5) {
		spec.Resources = &v1.ResourceRequirements{Requests: kubetest.Amounts("cpu", pick(d, "1", "2"))}
	}
	if d.percent(chance) {
		spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: some(d, 2, d.podTerm)}
	}
	return pod
}

func (d dice) container(name string) v1.Container {
	c := v1.Container{Name: name, Image: "none"}
	c.Resources.Requests = kubetest.Amounts("cpu", pick(d, "0", "0", "100u", "250m", "500m", "1"), "memory", pick(d, "0", "0", "256Mi", "512Mi", "0.3Gi"))
	if d.percent(5) {
		c.Resources.Limits = kubetest.Amounts(pick(d, gpu, "ephemeral-storage"), pick(d, "1", "2", "1Gi"))
	}
	if d.percent(40) {
		c.Ports = []v1.ContainerPort{{
			ContainerPort: 80, HostPort: pick[int32](d, 0, 80, 80, 80, 80, 443), HostIP: pick(d, "", "", "0.0.0.0", "10.0.0.1", "10.0.0.2", "fd00::1"),
			Protocol: pick(d, "", v1.ProtocolTCP, v1.ProtocolTCP, v1.ProtocolUDP, v1.ProtocolSCTP),
		}}
	}
	return c
}

func (d dice) probe(name string) *v1.Pod {
	pod := d.pod(name, 25)
	spec := &pod.Spec
	if d.percent(15) {
		spec.NodeSelector = d.labels(nodeLabels, 30)
	}
	spec.Affinity.NodeAffinity = &v1.NodeAffinity{}
	if d.percent(25) {
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &v1.NodeSelector{NodeSelectorTerms: some(d, 3, d.nodeTerm)}
	}
	if d.percent(50) {
		spec.Tolerations = some(d, 3, d.toleration)
	}
	spec.Affinity.PodAffinity = &v1.PodAffinity{}
	if d.percent(20) {
		spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = some(d, 2, d.podTerm)
	}
	if d.percent(55) {
		for _, c := range some(d, 2, d.spread) {
			if !slices.ContainsFunc(spec.TopologySpreadConstraints, func(o v1.TopologySpreadConstraint) bool { return o.TopologyKey == c.TopologyKey }) {
				spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, c)
			}
		}
	}
	if pod.Namespace == "red" && d.percent(15) {
		for i, number := range some(d, 2, func() int { return d.IntN(drawnVolumes + 1) }) { // the last claim does not exist
			spec.Volumes = append(spec.Volumes, claimVolume(fmt.Sprint("v", i), fmt.Sprint("data", number)))
		}
	}
	if d.percent(20) { // preferences must not change the set
		spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []v1.PreferredSchedulingTerm{{Weight: 5, Preference: d.nodeTerm()}}
		spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []v1.WeightedPodAffinityTerm{{Weight: 7, PodAffinityTerm: d.podTerm()}}
		if spec.Affinity.PodAntiAffinity == nil {
			spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{}
		}
		spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []v1.WeightedPodAffinityTerm{{Weight: 9, PodAffinityTerm: d.podTerm()}}
	}
	return pod
}

func claimVolume(name, claim string) v1.Volume {
	return v1.Volume{Name: name, VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}
}

func (d dice) toleration() v1.Toleration {
	t := v1.Toleration{Key: pick(d, "pool", "pool", "example.com/spot", v1.TaintNodeUnschedulable, ""), Operator: v1.TolerationOpExists}
	if t.Key != "" && d.percent(50) {
		t.Operator, t.Value = pick(d, "", v1.TolerationOpEqual), pick(d, "", "x", "y")
	}
	if d.percent(50) {
		t.Effect = pick(d, effects...)
	}
	return t
}

func (d dice) expression(words vocabulary) metav1.LabelSelectorRequirement {
	word := pick(d, words...)
	e := metav1.LabelSelectorRequirement{Key: word.key, Operator: pick[metav1.LabelSelectorOperator](d, "In", "In", "NotIn", "NotIn", "Exists", "Exists", "DoesNotExist")}
	if e.Operator == "In" || e.Operator == "NotIn" {
		e.Values = some(d, 2, func() string { return pick(d, word.values...) })
	}
	return e
}

func (d dice) nodeExpression() v1.NodeSelectorRequirement {
	if d.percent(20) {
		return v1.NodeSelectorRequirement{Key: "cores", Operator: pick(d, v1.NodeSelectorOpGt, v1.NodeSelectorOpLt), Values: []string{pick(d, "4", "8", "010", "many")}}
	}
	e := d.expression(nodeLabels)
	return v1.NodeSelectorRequirement{Key: e.Key, Operator: v1.NodeSelectorOperator(e.Operator), Values: e.Values}
}

func (d dice) nodeTerm() v1.NodeSelectorTerm {
	var term v1.NodeSelectorTerm
	if d.percent(80) {
		term.MatchExpressions = some(d, 2, d.nodeExpression)
	}
	if d.percent(25) {
		term.MatchFields = []v1.NodeSelectorRequirement{{
			Key: metav1.ObjectNameField, Operator: pick(d, v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn), Values: []string{fmt.Sprint("n", d.IntN(4))},
		}}
	}
	return term
}

func (d dice) selector(words vocabulary) *metav1.LabelSelector {
	switch n := d.IntN(100); {
	case n < 4:
		return nil
	case n < 12:
		return &metav1.LabelSelector{}
	case n < 55:
		return &metav1.LabelSelector{MatchLabels: labels{words[0].key: pick(d, words[0].values...)}}
	}
	return &metav1.LabelSelector{MatchExpressions: some(d, 2, func() metav1.LabelSelectorRequirement { return d.expression(words) })}
}

// spareKeys draws matchLabelKeys, which the API server wants apart from the selector's own keys.
func (d dice) spareKeys(selector *metav1.LabelSelector) []string {
	if selector == nil || len(selector.MatchExpressions) > 0 || !d.percent(25) {
		return nil
	}
	return []string{"berth/workload"}
}

func (d dice) podTerm() v1.PodAffinityTerm {
	term := v1.PodAffinityTerm{LabelSelector: d.selector(podLabels), TopologyKey: pick(d, topologyKeys...)}
	if d.percent(50) {
		term.MatchLabelKeys = d.spareKeys(term.LabelSelector)
	} else {
		term.MismatchLabelKeys = d.spareKeys(term.LabelSelector)
	}
	if d.percent(20) {
		term.Namespaces = some(d, 2, func() string { return pick(d, "red", "red", "green", "blue", "absent") })
	}
	if d.percent(25) {
		term.NamespaceSelector = d.selector(namespaceLabels)
	}
	if s := term.NamespaceSelector; s != nil && len(s.MatchExpressions) > 0 {
		// kube-scheduler 1.34 takes a selector of only NotIn and DoesNotExist to match every namespace
		// (kubernetes/kubernetes#141526). Every namespace has this label, so the meaning stays and the bug goes.
		s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: v1.LabelMetadataName, Operator: metav1.LabelSelectorOpExists})
	}
	return term
}

func (d dice) spread() v1.TopologySpreadConstraint {
	policies := []*v1.NodeInclusionPolicy{nil, new(v1.NodeInclusionPolicyHonor), new(v1.NodeInclusionPolicyIgnore)}
	c := v1.TopologySpreadConstraint{
		MaxSkew: pick[int32](d, 1, 1, 1, 2), TopologyKey: pick(d, topologyKeys...), LabelSelector: d.selector(podLabels),
		WhenUnsatisfiable: v1.DoNotSchedule, NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
	}
	c.MatchLabelKeys = d.spareKeys(c.LabelSelector)
	if d.percent(15) {
		c.WhenUnsatisfiable = v1.ScheduleAnyway
	} else if d.percent(30) {
		c.MinDomains = new(1 + d.Int32N(4))
	}
	return c
}

// storage draws a claim in the namespace red, and the volume that it is bound to.
func (d dice) storage(number int) (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
	claim, volume := boundClaim("red", fmt.Sprint("data", number))
	if d.percent(60) {
		volume.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: some(d, 2, func() v1.NodeSelectorTerm {
			return v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{d.nodeExpression()}}
		})}}
	}
	if d.percent(60) {
		volume.Labels = labels{pick(d, zone, zone, v1.LabelFailureDomainBetaZone, v1.LabelFailureDomainBetaZone, v1.LabelTopologyRegion): pick(d, "a", "b", "a__c", "a____b")}
	}
	if d.percent(5) {
		claim.Annotations = nil
	}
	return claim, volume
}

func boundClaim(namespace, name string) (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
	modes, size := []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}, kubetest.Amounts("storage", "1Gi")
	claim := &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: labels{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       v1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: "pv-" + name, Resources: v1.VolumeResourceRequirements{Requests: size}},
	}
	return claim, &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pv-" + name},
		Spec: v1.PersistentVolumeSpec{
			AccessModes: modes, Capacity: size, ClaimRef: &v1.ObjectReference{Namespace: namespace, Name: name},
			PersistentVolumeSource: v1.PersistentVolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/" + name}},
		},
	}
}
