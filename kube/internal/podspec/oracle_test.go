package podspec_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/kube/internal/kubetest"
)

// oracleConfig has kube-scheduler show an extender the Nodes that pass all its filters, and evict nobody.
const oracleConfig = `percentageOfNodesToScore: 100
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true}]
profiles:
  - plugins: {postFilter: {disabled: [{name: "*"}]}}
`

const (
	marker      = "marker"
	answerLimit = time.Minute
)

// oracle asks the real kube-scheduler which Nodes fit a pod. It is an extender that notes them and rejects them all, so
// one offer gives the whole set, the pod needs nothing added to it, and it is never bound.
type oracle struct {
	*kubetest.Cluster
	// pods is the bridge's own informer, so a field that it trims by mistake shows as a difference.
	pods    cache.SharedIndexInformer
	fitting sync.Map // a pod's UID to the names of Nodes
	answers sync.Map // a pod's UID to a channel for its first condition
	// The markers have no label of any scene, so they count in no domain.
	markerNode *v1.Node
	markerPod  *v1.Pod
	marks      int
}

func startOracle(t *testing.T, cluster *kubetest.Cluster) *oracle {
	t.Helper()
	o := &oracle{
		Cluster: cluster, pods: cluster.Admin.PodInformer(),
		markerNode: kubetest.NewNode(marker, "1", "1Gi", nil), markerPod: kubetest.NewPod("default", marker, "0", "0", nil),
	}
	o.markerNode.Labels, o.markerPod.Spec.NodeName = nil, marker
	check(t, cluster.Create(t.Context(), o.markerNode, o.markerPod))

	extender := httptest.NewServer(http.HandlerFunc(o.filter))
	t.Cleanup(extender.Close)
	scheduler, err := cluster.StartScheduler(fmt.Sprintf(oracleConfig, extender.URL))
	check(t, err)
	_, err = o.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) { o.noteAnswer(&v1.Pod{}, pod) }, UpdateFunc: o.noteAnswer})
	check(t, err)
	var informer sync.WaitGroup
	informer.Go(func() { o.pods.RunWithContext(t.Context()) })
	t.Cleanup(func() {
		if !scheduler.Running() {
			t.Log(kubetest.LogTail(scheduler))
		}
		scheduler.Kill()
		informer.Wait()
	})
	return o
}

func (o *oracle) filter(w http.ResponseWriter, r *http.Request) {
	var args struct {
		Pod       metav1.PartialObjectMetadata
		NodeNames []string
	}
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	slices.Sort(args.NodeNames)
	o.fitting.LoadOrStore(args.Pod.UID, args.NodeNames)
	fmt.Fprint(w, `{"NodeNames": []}`)
}

// ask creates a pod, and returns the Nodes that fit it. The extender is not called if there are none, so the sign of an
// answer is the pod's condition.
func (o *oracle) ask(ctx context.Context, pod *v1.Pod) ([]string, error) {
	if err := o.Create(ctx, pod); err != nil {
		return nil, err
	}
	defer o.answers.Delete(pod.UID)
	select {
	case <-time.After(answerLimit):
		return nil, errors.New("kube-scheduler gave no answer for " + pod.Name)
	case condition := <-o.answer(pod):
		if condition.Reason != v1.PodReasonUnschedulable {
			return nil, fmt.Errorf("kube-scheduler failed on %s: %s", pod.Name, condition.Message)
		}
	}
	stored, _ := o.fitting.LoadAndDelete(pod.UID)
	names, _ := stored.([]string)
	return names, nil
}

func (o *oracle) answer(pod *v1.Pod) chan v1.PodCondition {
	stored, _ := o.answers.LoadOrStore(pod.UID, make(chan v1.PodCondition, 1))
	return stored.(chan v1.PodCondition)
}

func (o *oracle) noteAnswer(before, after any) {
	if pod := after.(*v1.Pod); len(before.(*v1.Pod).Status.Conditions) == 0 && len(pod.Status.Conditions) > 0 {
		o.answer(pod) <- pod.Status.Conditions[0]
	}
}

func (o *oracle) cached(pod *v1.Pod) *v1.Pod {
	stored, _, _ := o.pods.GetStore().Get(pod)
	if seen, ok := stored.(*v1.Pod); ok && seen.UID == pod.UID {
		return seen
	}
	return nil
}

// catchUp waits until kube-scheduler has seen every write to Nodes and pods. It labels the markers last, and offers a pod
// that fits only once both labels have arrived. The caller deletes that pod.
func (o *oracle) catchUp(ctx context.Context) (*v1.Pod, error) {
	o.marks++
	mark := labels{marker: fmt.Sprint(o.marks)}
	markers := []kubetest.Object{o.markerNode, o.markerPod}
	err := kubetest.Parallel(len(markers), func(i int) error {
		return o.Patch(ctx, markers[i], fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, marker, mark[marker]))
	})
	for deadline := time.Now().Add(answerLimit); err == nil && time.Now().Before(deadline); {
		// kube-scheduler queues pods by name, so one that at once takes a deleted pod's name could be lost with it.
		pod := kubetest.NewPod("default", fmt.Sprint("catch-up-", time.Now().UnixNano()), "0", "0", nil)
		pod.Spec.SchedulerName, pod.Spec.NodeSelector = v1.DefaultSchedulerName, mark
		pod.Spec.Affinity = &v1.Affinity{PodAffinity: &v1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
			{LabelSelector: &metav1.LabelSelector{MatchLabels: mark}, TopologyKey: marker},
		}}}
		var names []string
		if names, err = o.ask(ctx, pod); len(names) > 0 {
			return pod, nil
		}
		err = errors.Join(err, o.Delete(ctx, pod))
	}
	return nil, errors.Join(errors.New("kube-scheduler did not catch up"), err)
}

// fits sets a scene, and returns the Nodes that fit each probe. It leaves the scene's objects as the bridge would see them,
// and the cluster empty.
func (o *oracle) fits(ctx context.Context, s scene) ([][]string, error) {
	var objects []kubetest.Object
	for _, node := range s.Nodes {
		objects = append(objects, node)
	}
	for _, pod := range s.Bound {
		objects = append(objects, pod)
	}
	err := kubetest.Parallel(len(objects), func(i int) error {
		if err := o.Create(ctx, objects[i]); err != nil {
			return err
		}
		if patch, ok := s.Resizing[objects[i].GetName()]; ok {
			return o.Patch(ctx, objects[i], patch, "status")
		}
		if slices.Contains(s.Terminating, objects[i].GetName()) {
			return o.Terminate(ctx, objects[i].(*v1.Pod))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	spent, err := o.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	objects = append(objects, spent)
	sets := make([][]string, len(s.Probes))
	err = kubetest.Parallel(len(sets), func(i int) error {
		names, err := o.ask(ctx, s.Probes[i])
		sets[i] = slices.DeleteFunc(names, func(name string) bool { return name == marker })
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, pod := range s.Probes {
		objects = append(objects, pod)
	}
	for _, pod := range slices.Concat(s.Bound, s.Probes) {
		o.cached(pod).DeepCopyInto(pod)
	}
	return sets, kubetest.Parallel(len(objects), func(i int) error { return o.Delete(ctx, objects[i]) })
}
