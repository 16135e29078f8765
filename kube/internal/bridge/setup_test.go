package bridge_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubetest"
	"github.com/berth/berth/kube/internal/podspec"
)

var shared kubetest.Shared

func TestMain(m *testing.M) {
	code := m.Run()
	shared.Close()
	os.Exit(code)
}

// rig is the shared Kubernetes cluster, emptied, and a Berth of the test's own.
type rig struct {
	*kubetest.Cluster
	t       *testing.T
	ctx     context.Context
	servers *localcluster.Cluster
	berth   *client.Client
}

func newRig(t *testing.T, servers int) *rig {
	t.Helper()
	r := &rig{Cluster: shared.Cluster(t), t: t, ctx: t.Context(), servers: shared.Berth(t, servers)}
	r.berth = r.servers.Client()
	r.must(r.Clear(r.ctx))
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) await(condition func() error) {
	r.t.Helper()
	r.must(localcluster.Await(r.ctx, condition))
}

func (r *rig) create(objects ...kubetest.Object) {
	r.t.Helper()
	r.must(r.Create(r.ctx, objects...))
}

// bridge starts a replica under its own RBAC rules, and waits until it schedules.
func (r *rig) bridge(name string, flags ...string) *localcluster.Process {
	r.t.Helper()
	p, err := r.StartBridge(shared.BridgeBinary(r.t), name, r.servers, flags...)
	r.must(err)
	r.awaitScheduling(p, 0)
	return p
}

func (r *rig) awaitScheduling(p *localcluster.Process, logOffset int) {
	r.t.Helper()
	r.await(func() error {
		if !p.Running() {
			r.t.Fatalf("%s has ended: %s", p.Name, kubetest.LogTail(p))
		}
		if !strings.Contains(p.LogFrom(logOffset), "scheduling:") {
			return fmt.Errorf("%s is not scheduling", p.Name)
		}
		return nil
	})
}

func (r *rig) awaitOn(pod *v1.Pod, node string) {
	r.t.Helper()
	r.must(r.AwaitBound(r.ctx, pod))
	if pod.Spec.NodeName != node {
		r.t.Fatalf("%s is on %s, not %s", pod.Name, pod.Spec.NodeName, node)
	}
}

// awaitPending waits until a pod is unbound for a reason, with a message that has some words, and returns the message.
func (r *rig) awaitPending(pod *v1.Pod, reason string, words ...string) (message string) {
	r.t.Helper()
	r.await(func() error {
		r.must(r.Refresh(r.ctx, pod))
		if pod.Spec.NodeName != "" {
			r.t.Fatalf("%s was bound to %s", pod.Name, pod.Spec.NodeName)
		}
		for _, c := range pod.Status.Conditions {
			lacks := func(word string) bool { return !strings.Contains(c.Message, word) }
			if c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse && c.Reason == reason && !slices.ContainsFunc(words, lacks) {
				message = c.Message
				return nil
			}
		}
		return fmt.Errorf("%s has the conditions %+v, not %s with %q", pod.Name, pod.Status.Conditions, reason, words)
	})
	r.t.Logf("%s: %s", pod.Name, message)
	return message
}

// agreement says how Berth's record differs from the cluster: each pod that holds room, and no other, is placed on its Node,
// and no workload outlives its pod.
func (r *rig) agreement() error {
	pods, err := r.Pods(r.ctx, "")
	if err != nil {
		return err
	}
	placements, err := r.berth.Placements(r.ctx)
	if err != nil {
		return err
	}
	workloads, err := r.berth.Workloads(r.ctx)
	if err != nil {
		return err
	}
	placed, unclaimed := map[string]string{}, map[string]string{}
	for _, p := range placements.Items {
		placed[p.Workload] = p.Host
	}
	for _, w := range workloads.Items {
		unclaimed[w.Name] = w.DisplayName
	}
	for _, pod := range pods {
		name := podspec.WorkloadName(pod.UID)
		if pod.Status.Phase == v1.PodSucceeded {
			continue
		}
		if _, recorded := unclaimed[name]; !recorded || placed[name] != pod.Spec.NodeName {
			return fmt.Errorf("%s is bound to %q and placed on %q (has a workload: %t)", pod.Name, pod.Spec.NodeName, placed[name], recorded)
		}
		delete(unclaimed, name)
	}
	if len(unclaimed) > 0 {
		return fmt.Errorf("these workloads have no pod: %v", unclaimed)
	}
	return nil
}

func newNode(name, cpu string) *v1.Node { return kubetest.NewNode(name, cpu, "64Gi", nil) }

func newPod(name, cpu string) *v1.Pod { return kubetest.NewPod("default", name, cpu, "1Mi", nil) }

// foreign makes a pod another scheduler's, and bound.
func foreign(pod *v1.Pod, node string) *v1.Pod {
	pod.Spec.SchedulerName, pod.Spec.NodeName = "other", node
	return pod
}

func apartFrom(term v1.PodAffinityTerm, app string) *v1.Affinity {
	term.TopologyKey, term.LabelSelector = v1.LabelHostname, &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	return &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}}}
}
