package podspec_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/kube/internal/kubetest"
	"github.com/berth/berth/kube/internal/podspec"
)

func envOf(objects ...kubetest.Object) podspec.Env {
	var all []*v1.Namespace
	claims, volumes := map[string]*v1.PersistentVolumeClaim{}, map[string]*v1.PersistentVolume{}
	for _, object := range objects {
		switch o := object.(type) {
		case *v1.Namespace:
			all = append(all, o)
		case *v1.PersistentVolumeClaim:
			claims[o.Namespace+"/"+o.Name] = o
		case *v1.PersistentVolume:
			volumes[o.Name] = o
		}
	}
	return podspec.Env{
		Cluster:    "c1",
		Namespaces: func() []*v1.Namespace { return all },
		Claim:      func(namespace, name string) *v1.PersistentVolumeClaim { return claims[namespace+"/"+name] },
		Volume:     func(name string) *v1.PersistentVolume { return volumes[name] },
		// Each class has its name as its mode.
		Class: func(name string) *storagev1.StorageClass {
			return &storagev1.StorageClass{VolumeBindingMode: new(storagev1.VolumeBindingMode(name))}
		},
	}
}

// tableEnv has a claim for each state that matters, named after it.
func tableEnv() podspec.Env {
	objects := []kubetest.Object{namespaces[0], namespaces[1], namespaces[2]}
	add := func(name string) (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
		claim, volume := boundClaim("red", name)
		objects = append(objects, claim, volume)
		return claim, volume
	}
	_, volume := add("zoned")
	volume.Labels = labels{zone: "b__a"}
	claim, _ := add("unbound")
	claim.Spec.VolumeName, claim.Spec.StorageClassName = "", new("Immediate")
	const late = "WaitForFirstConsumer"
	claim, _ = add("late")
	claim.Spec.VolumeName, claim.Spec.StorageClassName = "", new(late)
	claim, _ = add("late-by-annotation")
	claim.Spec.VolumeName, claim.Annotations = "", labels{v1.BetaStorageClassAnnotation: late}
	claim, _ = add("being-made")
	claim.Spec.VolumeName, claim.Spec.StorageClassName, claim.Annotations = "", new(late), labels{"volume.kubernetes.io/selected-node": "n1"}
	claim, _ = add("being-bound")
	claim.Spec.StorageClassName, claim.Annotations = new(late), nil
	claim, _ = add("deleted")
	claim.DeletionTimestamp = &metav1.Time{}
	claim, _ = add("lost")
	claim.Spec.VolumeName = "gone"
	claim, _ = add("single")
	claim.Spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteOncePod}
	add("web-foreign")
	claim, _ = add("web-own")
	claim.OwnerReferences = []metav1.OwnerReference{{UID: "u1", Controller: new(true)}}
	return envOf(objects...)
}

// podOf reads the fields of a spec, in which HARD and SOFT stand for the two long names of an affinity.
func podOf(t *testing.T, fields string) *v1.Pod {
	t.Helper()
	pod := webPod("web", "")
	fields = strings.NewReplacer("HARD", "requiredDuringSchedulingIgnoredDuringExecution", "SOFT", "preferredDuringSchedulingIgnoredDuringExecution").Replace(fields)
	check(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &pod.Spec))
	return pod
}

// translate fails the test if Berth would refuse the result.
func translate(t *testing.T, pod *v1.Pod, env podspec.Env) (api.Workload, error) {
	t.Helper()
	workload, err := podspec.Workload(pod, env)
	if err == nil {
		if _, err := spec.ParseWorkload(&workload); err != nil {
			t.Fatalf("Berth refuses the workload: %v", err)
		}
	}
	return workload, err
}

// repeat joins copies of a pattern, each with its number in place of "#".
func repeat(count int, pattern string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i+1))
	}
	return strings.Join(items, ", ")
}

const (
	ours      = "k8s:cluster=c1"
	oursInRed = "k8s:namespace=red," + ours
	nothing   = "k8s:cluster,!k8s:cluster"
)

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		spec string
		want []api.Rule
	}{
		"node selector": {`nodeSelector: {disk: "", berth/host: x}`, []api.Rule{{Host: `k8s:berth/host=x,disk=""`}}},
		"node affinity": {
			`affinity: {nodeAffinity: {HARD: {nodeSelectorTerms: [{}, {matchFields: [{key: metadata.name, operator: In, values: [n2]}]},
			{matchExpressions: [{key: cores, operator: Gt, values: ["4"]}, {key: a, operator: NotIn, values: [q, p]}]},
			{matchExpressions: [{key: cores, operator: Lt, values: [many]}]}, {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}`,
			[]api.Rule{{Host: "cores>4,a notin (p,q) || berth/host in (n1,n2)"}},
		},
		"no term that can match": {`affinity: {nodeAffinity: {HARD: {nodeSelectorTerms: [{}]}}}`, []api.Rule{{Host: nothing}}},
		"affinity wants one pod for all terms": {
			`affinity: {podAffinity: {HARD: [{labelSelector: {matchLabels: {a: b}}, topologyKey: zone}, {labelSelector: {matchLabels: {c: d}}, topologyKey: rack}]}}`,
			[]api.Rule{{Near: "a=b," + oursInRed + ",c=d", By: "zone", OrFirst: true}, {Near: "a=b," + oursInRed + ",c=d", By: "rack", OrFirst: true}},
		},
		"anti-affinity and namespaces": {
			`affinity: {podAntiAffinity: {HARD: [{topologyKey: zone}, {labelSelector: {}, namespaceSelector: {}, topologyKey: zone},
			{labelSelector: {}, namespaces: [other], namespaceSelector: {matchLabels: {env: prod}}, topologyKey: rack}]}}`,
			[]api.Rule{{Apart: ours, By: "zone", OrUnlabelled: true}, {Apart: "k8s:namespace in (green,other,red)," + ours, By: "rack", OrUnlabelled: true}},
		},
		"a negative namespace selector": {
			`affinity: {podAntiAffinity: {HARD: [{labelSelector: {}, namespaceSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}, topologyKey: zone}]}}`,
			[]api.Rule{{Apart: "k8s:namespace=blue," + ours, By: "zone", OrUnlabelled: true}},
		},
		"spread": {
			`nodeSelector: {disk: ssd}, topologySpreadConstraints: [
			{maxSkew: 2, minDomains: 3, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app, other], nodeTaintsPolicy: Honor},
			{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {}},
			{maxSkew: 1, topologyKey: row, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {a: b}}, nodeAffinityPolicy: Ignore}]`,
			[]api.Rule{
				{Host: "disk=ssd"},
				{Spread: "app=web," + oursInRed + ",!k8s:terminating", By: "zone", MaxSkew: 2, MinDomains: 3, Among: ours + ",zone,rack,disk=ssd", AmongTolerated: true},
				{Host: "rack"},
				{Spread: "a=b," + oursInRed + ",!k8s:terminating", By: "row", MaxSkew: 1, Among: ours + ",row", Soft: true, Weight: 100},
			},
		},
		"preferences, heaviest first": {
			`affinity: {nodeAffinity: {SOFT: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}, {weight: 9, preference: {}}]},
			podAffinity: {SOFT: [{weight: 2, podAffinityTerm: {labelSelector: {}, topologyKey: zone}}]},
			podAntiAffinity: {SOFT: [{weight: 3, podAffinityTerm: {labelSelector: {}, topologyKey: rack}}]}}`,
			[]api.Rule{
				{Apart: oursInRed, By: "rack", OrUnlabelled: true, Soft: true, Weight: 3},
				{Near: oursInRed, By: "zone", OrFirst: true, Soft: true, Weight: 2},
				{Host: "a", Soft: true, Weight: 1},
			},
		},
		"volumes": {
			`volumes: [{name: a, persistentVolumeClaim: {claimName: zoned}}, {name: own, ephemeral: {}}, {name: c, emptyDir: {}}]`,
			[]api.Rule{{Host: zone + " in (a,b) || !" + strings.Join([]string{zone, v1.LabelTopologyRegion, v1.LabelFailureDomainBetaZone, v1.LabelFailureDomainBetaRegion}, ",!")}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := translate(t, podOf(t, c.spec), tableEnv())
			if want := append([]api.Rule{{Host: ours}}, c.want...); err != nil || !slices.Equal(got.Rules, want) {
				t.Errorf("got %v and the rules\n%+v, not\n%+v", err, got.Rules, want)
			}
		})
	}
}

func TestNeedsOfAPodBeforeAndAfterItIsBound(t *testing.T) {
	pod := podOf(t, `priority: 2000001000, overhead: {cpu: 10m}, nodeSelector: {a: b},
		tolerations: [{operator: Exists, effect: NoExecute}, {key: a}, {key: a, operator: Equal}, {key: b, value: c, effect: NoSchedule}],
		initContainers: [
			{name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 100u}}, ports: [{hostPort: 80}, {hostPort: 53, protocol: UDP, hostIP: "fd00::1"}]},
			{name: setup, resources: {requests: {cpu: 2}}, ports: [{hostPort: 81}]}],
		containers: [{name: main, resources: {requests: {cpu: 1, memory: 1288490188800m, example.com/gpu: 0}},
			ports: [{containerPort: 82}, {hostPort: 80, hostIP: 10.0.0.1}, {hostPort: 9, protocol: SCTP, hostIP: nonsense}]}]`)
	pod.Labels["berth/team"] = "x"
	want := api.Workload{
		Name: "pod.u1", DisplayName: "red/web", Fixed: true, Priority: 2000001000,
		Labels:      labels{"app": "web", "k8s:berth/team": "x", "k8s:cluster": "c1", "k8s:namespace": "red"},
		Resources:   api.Resources{"cpu": "2011m", "memory": "1288490189", "pods": "1"},
		Ports:       []api.Port{"80/tcp", "9/sctp", "[fd00::1]:53/udp"},
		Tolerations: []string{"*:NoExecute", "a=", "b=c:NoSchedule"},
		Rules:       []api.Rule{{Host: ours}, {Host: "a=b"}},
	}
	if got, err := translate(t, pod, tableEnv()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("unbound: got %v and\n%+v, not\n%+v", err, got, want)
	}
	pod.Spec.NodeName, pod.DeletionTimestamp = "n1", &metav1.Time{}
	want.FoundOn, want.Labels["k8s:terminating"], want.Tolerations, want.Rules = "n1", "true", nil, nil
	if got, err := translate(t, pod, tableEnv()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("bound: got %v and\n%+v, not\n%+v", err, got, want)
	}
}

// Each case is at Berth's limit, and then one past it.
func TestLimitsRefuseAnUnboundPodAndWidenABoundOne(t *testing.T) {
	const term = "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	closed := &api.Rule{Apart: ours}
	for _, c := range []struct {
		spec, item string
		limit      int
		field      string
		last       *api.Rule // of the bound pod
	}{
		{`containers: [{resources: {requests: {%s}}}]`, `example.com/r#: 1`, spec.MaxResources - 1, "spec.containers[*].resources", closed},
		{`containers: [%s]`, `{resources: {requests: {memory: 4Ti}}}`, 4, "spec.containers[*].resources", closed},
		{`containers: [{ports: [%s]}]`, `{hostPort: #}`, spec.ItemLimit("ports"), "spec.containers[*].ports", closed},
		{`tolerations: [%s]`, `{key: k#}`, spec.ItemLimit("tolerations"), "spec.tolerations", nil},
		{`nodeSelector: {%s}`, `k#: v`, 64, "spec.nodeSelector", nil},
		{`affinity: {podAntiAffinity: {HARD: [%s]}}`, `{labelSelector: {}, topologyKey: k#}`, spec.MaxRules - 1, term + "[63]", &api.Rule{Apart: oursInRed, By: "k64", OrUnlabelled: true}},
		{`affinity: {podAntiAffinity: {HARD: [{topologyKey: zone, labelSelector: {matchLabels: {%s}}}]}}`, `k#: v`, 62, term + "[0]", &api.Rule{
			Apart: strings.Join(slices.Sorted(strings.SplitSeq(repeat(63, "k#"), ", ")), "=v,") + "=v," + ours, By: "zone", OrUnlabelled: true,
		}},
		{
			`affinity: {podAntiAffinity: {HARD: [{topologyKey: zone, labelSelector: {matchExpressions: [{key: k, operator: In, values: [%s]}]}}]}}`,
			strings.Repeat("v", 60) + "#", 129, term + "[0]", &api.Rule{Apart: oursInRed, By: "zone", OrUnlabelled: true},
		},
	} {
		t.Run(c.field, func(t *testing.T) {
			if _, err := translate(t, podOf(t, fmt.Sprintf(c.spec, repeat(c.limit, c.item))), tableEnv()); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			pod := podOf(t, fmt.Sprintf(c.spec, repeat(c.limit+1, c.item)))
			_, err := translate(t, pod, tableEnv())
			if refusal, ok := errors.AsType[*podspec.Refusal](err); !ok || refusal.Field != c.field {
				t.Errorf("past the limit: %v", err)
			}
			pod.Spec.NodeName = "n1"
			if got, err := translate(t, pod, tableEnv()); err != nil || c.last != nil && got.Rules[len(got.Rules)-1] != *c.last {
				t.Errorf("bound: %v, %+v", err, got.Rules)
			}
		})
	}
}

func TestTooManyLabelsCloseABoundPodsNode(t *testing.T) {
	pod := webPod("web", "")
	for i := range spec.MaxLabels - 3 {
		pod.Labels[fmt.Sprint("k", i)] = "v"
	}
	if _, err := translate(t, pod, tableEnv()); err == nil || !strings.HasPrefix(err.Error(), "metadata.labels: ") {
		t.Errorf("unbound: %v", err)
	}
	pod.Spec.NodeName, pod.DeletionTimestamp = "n1", &metav1.Time{}
	if got, err := translate(t, pod, tableEnv()); err != nil || !slices.Equal(got.Rules, []api.Rule{{Apart: ours}}) {
		t.Errorf("bound: %v, %+v", err, got.Rules)
	}
}

func TestBoundAntiAffinityThatCannotBeHeldCoversTheCluster(t *testing.T) {
	for terms, want := range map[string]api.Rule{
		repeat(spec.MaxRules+1, `{labelSelector: {}, topologyKey: k#}`): {Apart: ours, By: podspec.ClusterLabel, OrUnlabelled: true},
		`{labelSelector: {}, topologyKey: host}`:                        {Apart: oursInRed, By: podspec.ClusterLabel, OrUnlabelled: true},
	} {
		got, err := translate(t, podOf(t, `nodeName: n1, affinity: {podAntiAffinity: {HARD: [`+terms+`]}}`), tableEnv())
		if err != nil || !slices.Contains(got.Rules, want) {
			t.Errorf("%.60s: %v, %+v", terms, err, got.Rules)
		}
	}
}

func TestTheLightestPreferencesAreDropped(t *testing.T) {
	terms := repeat(100, `{weight: #, preference: {matchExpressions: [{key: k#, operator: Exists}]}}`)
	got, err := translate(t, podOf(t, `affinity: {nodeAffinity: {SOFT: [`+terms+`]}}`), tableEnv())
	if err != nil || len(got.Rules) != spec.MaxRules || got.Rules[0].Soft || got.Rules[spec.MaxRules-1].Weight != 38 {
		t.Errorf("%v, %+v", err, got.Rules)
	}
}

func TestRefusalsAndWaitsNameTheField(t *testing.T) {
	claim := func(name string) string {
		return `volumes: [{name: v, persistentVolumeClaim: {claimName: ` + name + `}}]`
	}
	for _, c := range []struct {
		spec, want string
		waits      bool
	}{
		{`resourceClaims: [{name: gpu}]`, "spec.resourceClaims: ", false},
		{`schedulingGroup: {}`, "spec.schedulingGroup: ", false},
		{`tolerations: [{key: a, operator: Gt, value: "1"}]`, "spec.tolerations[0].operator: ", false},
		{`volumes: [{name: v, iscsi: {}}]`, "spec.volumes[name=v].iscsi: ", false},
		{`affinity: {podAffinity: {HARD: [{labelSelector: {}, topologyKey: host}]}}`, "Execution[0].topologyKey: ", false},
		{`affinity: {podAntiAffinity: {HARD: [{labelSelector: {matchLabels: {a: "b c"}}, topologyKey: zone}]}}`, "Execution[0].labelSelector: ", false},
		{`topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, labelSelector: {matchLabels: {a: b}}}]`, "spec.topologySpreadConstraints[0].topologyKey: ", false},
		{claim("single"), "spec.volumes[name=v]: the claim single has the access mode ReadWriteOncePod", false},
		{claim("missing"), "spec.volumes[name=v]: the claim missing does not exist", true},
		{claim("unbound"), "the claim unbound is not bound", true},
		{claim("late"), "spec.volumes[name=v]: the claim late is not bound, and its class WaitForFirstConsumer has volumeBindingMode", false},
		{claim("late-by-annotation"), "has volumeBindingMode WaitForFirstConsumer", false},
		{claim("being-made"), "is not bound", true},
		{claim("being-bound"), "is not bound", true},
		{claim("deleted"), "is being deleted", true},
		{claim("lost"), "has lost its volume gone", true},
		{`volumes: [{name: foreign, ephemeral: {}}]`, "the claim web-foreign was not created for this pod", true},
		{`schedulingGates: [{name: g}]`, "spec.schedulingGates: ", true},
	} {
		pod := podOf(t, c.spec)
		_, err := translate(t, pod, tableEnv())
		if _, waits := errors.AsType[*podspec.Wait](err); err == nil || waits != c.waits || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %T %v", c.spec, err, err)
		}
		pod.Spec.NodeName = "n1"
		if _, err := translate(t, pod, tableEnv()); err != nil {
			t.Errorf("%s, bound: %v", c.spec, err)
		}
	}
}

func TestUncheckedLabelsAreThoseOfHardRulesAndVolumes(t *testing.T) {
	pod := podOf(t, `nodeSelector: {disk: ssd}, volumes: [{name: v, persistentVolumeClaim: {claimName: zoned}}],
		affinity: {podAffinity: {HARD: [{topologyKey: rack}]}, podAntiAffinity: {HARD: [{topologyKey: berth/row}], SOFT: [{podAffinityTerm: {topologyKey: soft}}]}},
		topologySpreadConstraints: [{topologyKey: room, whenUnsatisfiable: DoNotSchedule}, {topologyKey: soft, whenUnsatisfiable: ScheduleAnyway}]`)
	want := []string{"rack", "k8s:berth/row", "room", zone, v1.LabelTopologyRegion, v1.LabelFailureDomainBetaZone, v1.LabelFailureDomainBetaRegion}
	if got := podspec.UncheckedLabels(pod, tableEnv()); !slices.Equal(got, want) {
		t.Errorf("got %q, not %q", got, want)
	}
}

func TestARuleOfNodeNamesStaysWithinBerthsLimits(t *testing.T) {
	names := strings.Split(repeat(5000, "node-#"), ", ")
	if _, fits := podspec.AwayFrom(names); fits {
		t.Error("5,000 names fit in one rule")
	}
	full, err := translate(t, podOf(t, `affinity: {nodeAffinity: {SOFT: [`+repeat(70, `{weight: 1, preference: {matchExpressions: [{key: k#, operator: Exists}]}}`)+`]}}`), tableEnv())
	check(t, err)
	rule := podspec.Among(names)
	full = podspec.WithRule(full, rule)
	_, err = spec.ParseWorkload(&full)
	if check(t, err); !slices.Contains(full.Rules, rule) || strings.Count(rule.Host, "node-") < 400 {
		t.Errorf("the rule is missing, or too short: %v", rule)
	}
}

// The Env notes what Workload reads, which DependsOn must cover.
func TestDrawnPodsParseAndDeclareWhatTheyRead(t *testing.T) {
	env := envOf(append(drawStorage(), namespaces[0], namespaces[1], namespaces[2])...)
	for seed := range uint64(500) {
		s := newDice(seed).scene()
		for _, pod := range slices.Concat(s.Bound, s.Probes) {
			declared, noting := podspec.DependsOn(pod, env), env
			read := func(ok bool) {
				if !ok {
					t.Fatalf("seed %d: %s reads more than %+v", seed, pod.Name, declared)
				}
			}
			noting.Namespaces = func() []*v1.Namespace { read(declared.Namespaces); return env.Namespaces() }
			noting.Volume = func(name string) *v1.PersistentVolume {
				read(slices.Contains(declared.Volumes, name))
				return env.Volume(name)
			}
			noting.Claim = func(namespace, name string) *v1.PersistentVolumeClaim {
				read(slices.Contains(declared.Claims, name))
				return env.Claim(namespace, name)
			}
			first, _ := translate(t, pod, noting)
			if again, _ := podspec.Workload(pod, env); !reflect.DeepEqual(first, again) {
				t.Fatalf("seed %d: %s is translated in two ways", seed, pod.Name)
			}
		}
	}
}

// FuzzSelectorsReadBack covers the text that old pods may hold in a selector, from before the API server checked it.
func FuzzSelectorsReadBack(f *testing.F) {
	for _, text := range []string{"", "in", "a b", `"`, "a||b", "x,y", "(", "é", "\xff", "\n", "BERTH/x", strings.Repeat("v", 9000)} {
		f.Add("key", text)
		f.Add("k"+text, "value")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		pod := webPod("web", "")
		pod.Spec.NodeSelector = labels{"k" + key: value}
		workload, err := translate(t, pod, tableEnv())
		if err != nil {
			return
		}
		selector, err := spec.ParseSelector(workload.Rules[len(workload.Rules)-1].Host)
		check(t, err)
		if !selector.Matches(spec.LabelsOf(pod.Spec.NodeSelector), false) || selector.Matches(spec.LabelsOf(labels{"k" + key: value + "x"}), false) {
			t.Errorf("%q does not mean %q", selector, pod.Spec.NodeSelector)
		}
	})
}

func TestRecheck(t *testing.T) {
	node := kubetest.NewNode("n1", "1", "1Gi", labels{"disk": "ssd"})
	node.Spec = v1.NodeSpec{Unschedulable: true, Taints: []v1.Taint{{Key: "a", Effect: v1.TaintEffectPreferNoSchedule}, {Key: "b", Effect: v1.TaintEffectNoExecute}}}
	const tolerant = `tolerations: [{key: b}, {key: node.kubernetes.io/unschedulable}]`
	for fields, want := range map[string]string{
		tolerant + `, nodeSelector: {disk: ssd}`:                                   "<nil>",
		tolerant + `, nodeSelector: {disk: hdd}`:                                   "node selector",
		tolerant + `, affinity: {nodeAffinity: {HARD: {nodeSelectorTerms: [{}]}}}`: "affinity",
		`tolerations: [{key: b}]`:                                                  "unschedulable:NoSchedule",
		`tolerations: [{key: node.kubernetes.io/unschedulable}]`:                   "b:NoExecute",
	} {
		if got := fmt.Sprint(podspec.Recheck(podOf(t, fields), node)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", fields, got)
		}
	}
}
