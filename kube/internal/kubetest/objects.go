package kubetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/localcluster"
)

// Object is a pointer to a Pod, Node, Namespace, PersistentVolume, PersistentVolumeClaim or Event.
type Object interface {
	runtime.Object
	metav1.Object
}

// Amounts reads pairs of a resource and its amount, such as "cpu", "500m".
func Amounts(pairs ...string) v1.ResourceList {
	list := v1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[v1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

// NewNode returns a ready Node with room for 110 pods, and its hostname among its labels.
func NewNode(name, cpu, memory string, labels map[string]string) *v1.Node {
	room := Amounts("cpu", cpu, "memory", memory, "pods", "110")
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}},
		Status: v1.NodeStatus{
			Capacity: room, Allocatable: room, Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}},
		},
	}
	maps.Copy(node.Labels, labels)
	return node
}

// NewPod returns a pod of one container, for the scheduler berth.
func NewPod(namespace, name, cpu, memory string, labels map[string]string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: maps.Clone(labels)},
		Spec: v1.PodSpec{SchedulerName: "berth", Containers: []v1.Container{{
			Name: "main", Image: "none", Resources: v1.ResourceRequirements{Requests: Amounts("cpu", cpu, "memory", memory)},
		}}},
	}
}

// NewNamespace returns a namespace.
func NewNamespace(name string, labels map[string]string) *v1.Namespace {
	return &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(labels)}}
}

// about aims a request at the collection that an object is in.
func about(request *rest.Request, object Object) *rest.Request {
	plural := strings.ToLower(reflect.TypeOf(object).Elem().Name()) + "s"
	return request.NamespaceIfScoped(object.GetNamespace(), object.GetNamespace() != "").Resource(plural)
}

// into replaces an object with the answer. Decoding protobuf into it as it is would append to its lists.
func into(object Object, result rest.Result) error {
	if err := result.Error(); err != nil {
		return err
	}
	reflect.ValueOf(object).Elem().SetZero()
	return result.Into(object)
}

// Create creates objects in order, and replaces each with what the API server stored.
func (c *Cluster) Create(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		if err := into(object, about(c.Admin.REST().Post(), object).Body(object).Do(ctx)); err != nil {
			return fmt.Errorf("create %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// Refresh replaces an object with its present state.
func (c *Cluster) Refresh(ctx context.Context, object Object) error {
	return into(object, about(c.Admin.REST().Get(), object).Name(object.GetName()).Do(ctx))
}

// Patch applies a JSON merge patch to an object or to a subresource such as "status", and refreshes the object.
func (c *Cluster) Patch(ctx context.Context, object Object, patch string, subresource ...string) error {
	return into(object, about(c.Admin.REST().Patch(types.MergePatchType), object).Name(object.GetName()).SubResource(subresource...).Body([]byte(patch)).Do(ctx))
}

// Delete deletes objects with no grace period, as a kubelet ends a pod. One that is gone already is no error.
func (c *Cluster) Delete(ctx context.Context, objects ...Object) error {
	for _, object := range objects {
		err := about(c.Admin.REST().Delete(), object).Name(object.GetName()).Param("gracePeriodSeconds", "0").Do(ctx).Error()
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// Terminate deletes a pod as a user does. A bound one stays, terminating, until Delete.
func (c *Cluster) Terminate(ctx context.Context, pod *v1.Pod) error {
	return about(c.Admin.REST().Delete(), pod).Name(pod.Name).Do(ctx).Error()
}

// Pods lists the pods of a namespace, or of all if it is empty.
func (c *Cluster) Pods(ctx context.Context, namespace string) ([]v1.Pod, error) {
	var list v1.PodList
	err := c.Admin.REST().Get().NamespaceIfScoped(namespace, namespace != "").Resource("pods").Do(ctx).Into(&list)
	return list.Items, err
}

// AwaitBound waits until a pod has a Node, and refreshes it.
func (c *Cluster) AwaitBound(ctx context.Context, pod *v1.Pod) error {
	return localcluster.Await(ctx, func() error {
		if err := c.Refresh(ctx, pod); err != nil || pod.Spec.NodeName != "" {
			return err
		}
		return fmt.Errorf("%s is not bound: %v", pod.Name, pod.Status.Conditions)
	})
}

// Clear deletes every pod and Node, so that the next test can use the cluster. Controllers may make their pods again.
func (c *Cluster) Clear(ctx context.Context) error {
	pods, err := c.Pods(ctx, "")
	if err != nil {
		return err
	}
	if err := Parallel(len(pods), func(i int) error { return c.Delete(ctx, &pods[i]) }); err != nil {
		return err
	}
	return c.Admin.REST().Delete().Resource("nodes").Do(ctx).Error()
}

// Parallel calls do with each number below count, 32 at a time. A caller that fails makes no more calls.
func Parallel(count int, do func(i int) error) error {
	var (
		next    atomic.Int64
		callers sync.WaitGroup
		errs    [32]error
	)
	for caller := range min(count, len(errs)) {
		callers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if errs[caller] = do(i); errs[caller] != nil {
					return
				}
			}
		})
	}
	callers.Wait()
	return errors.Join(errs[:]...)
}
