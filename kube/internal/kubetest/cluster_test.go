package kubetest_test

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubeapi"
	"github.com/berth/berth/kube/internal/kubetest"
)

func TestClusterRunsADeploymentAndLimitsItsUsers(t *testing.T) {
	var shared kubetest.Shared
	t.Cleanup(shared.Close)
	ctx, c := t.Context(), shared.Cluster(t)
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(c.StartControllers())
	must(c.StartScheduler(""))
	must(nil, c.Create(ctx, kubetest.NewNode("n1", "1", "1Gi", nil)))
	must(c.Kubectl(ctx, "", "create", "deployment", "web", "--image=none"))
	must(nil, localcluster.Await(ctx, func() error {
		pods, err := c.Pods(ctx, "default")
		if err != nil || len(pods) == 1 && pods[0].Spec.NodeName == "n1" {
			return err
		}
		return fmt.Errorf("the pods are %v", pods)
	}))

	bridge, err := kubeapi.Connect(c.BridgeConfig)
	must(nil, err)
	must(bridge.Node(ctx, "n1"))
	if err := bridge.REST().Delete().Resource("nodes").Name("n1").Do(ctx).Error(); !apierrors.IsForbidden(err) {
		t.Errorf("the bridge deleting a Node: %v", err)
	}
	nobody, err := kubeapi.Connect(c.NobodyConfig)
	must(nil, err)
	if _, err := nobody.Node(ctx, "n1"); !apierrors.IsForbidden(err) {
		t.Errorf("nobody reading a Node: %v", err)
	}

	must(nil, c.Clear(ctx))
	if _, err := bridge.Node(ctx, "n1"); !apierrors.IsNotFound(err) {
		t.Errorf("reading a Node after Clear: %v", err)
	}
}
