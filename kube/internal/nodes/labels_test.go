package nodes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubetest"
	"github.com/berth/berth/kube/internal/nodes"
)

var shared kubetest.Shared

func TestMain(m *testing.M) {
	code := m.Run()
	shared.Close()
	os.Exit(code)
}

// rig is a real cluster with the Node n1, and one Berth server.
type rig struct {
	*testing.T
	kube  *kubetest.Cluster
	berth *localcluster.Cluster
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, kube: shared.Cluster(t)}
	r.check(r.kube.Clear(t.Context()))
	r.check(r.kube.Create(t.Context(), kubetest.NewNode("n1", "4", "8Gi", nil)))
	r.berth = shared.Berth(t, 1)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) await(condition func() error) {
	r.Helper()
	r.check(localcluster.Await(r.Context(), condition))
}

func (r *rig) startBridge(name string, flags ...string) *localcluster.Process {
	bridge, err := r.kube.StartBridge(shared.BridgeBinary(r), name, r.berth, flags...)
	r.check(err)
	return bridge
}

// apply gives 'berth apply' a file that declares n1 with some fields.
func (r *rig) apply(fields string) {
	r.Helper()
	cmd := r.berth.Command(r.Context(), "apply", "-f", "-")
	cmd.Stdin = strings.NewReader("kind: Host\nname: n1\n" + fields + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("berth apply: %v\n%s", err, output)
	}
}

func (r *rig) node() *v1.Node {
	node, err := r.kube.Admin.Node(r.Context(), "n1")
	r.check(err)
	return node
}

// wantDiff runs 'berth-kube diff', and checks its exit code, some of its output, and that it wrote nothing.
func (r *rig) wantDiff(code int, parts ...string) {
	r.Helper()
	before := r.node().ResourceVersion
	cmd := exec.CommandContext(r.Context(), shared.BridgeBinary(r), "diff", "--kubeconfig", r.kube.BridgeConfig, "--server", r.berth.Addresses()[0])
	cmd.Env = localcluster.CleanEnvironment()
	output, _ := cmd.CombinedOutput() // The exit code is checked below.
	if cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(string(output), p) }) {
		r.Fatalf("diff should exit %d and print %q, but exits %d:\n%s", code, parts, cmd.ProcessState.ExitCode(), output)
	}
	if r.node().ResourceVersion != before {
		r.Fatal("the Node changed during a diff")
	}
}

// awaitBoth waits until the Node and its host have just these labels, besides the hostname, and these sorted taints.
func (r *rig) awaitBoth(want labels, taints ...string) {
	r.Helper()
	want[v1.LabelHostname] = "n1"
	r.await(func() error {
		node := r.node()
		if !maps.Equal(node.Labels, want) || !slices.Equal(taintsOf(node, ""), taints) {
			return fmt.Errorf("the Node has %v and %q", node.Labels, taintsOf(node, ""))
		}
		host, err := r.berth.Client().Host(r.Context(), "n1")
		if err != nil {
			return err
		}
		delete(host.Labels, "k8s:cluster")
		if slices.Sort(host.Taints); !maps.Equal(host.Labels, want) || !slices.Equal(host.Taints, taints) {
			return fmt.Errorf("the host has %v and %q", host.Labels, host.Taints)
		}
		return nil
	})
}

func taintsOf(node *v1.Node, prefix string) (taints []string) {
	for _, taint := range node.Spec.Taints {
		if strings.HasPrefix(taint.Key, prefix) {
			taints = append(taints, taint.ToString())
		}
	}
	slices.Sort(taints)
	return taints
}

func TestNodeFollowsItsFile(t *testing.T) {
	const notReady = "node.kubernetes.io/not-ready:NoSchedule"
	r := newRig(t)
	_, err := r.kube.Kubectl(t.Context(), `{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": "n1", "labels": {"legacy": "yes", "theirs": "kept"}},
		"spec": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}}`,
		"apply", "--server-side", "--validate=false", "--field-manager=another", "-f", "-")
	r.check(err)
	r.wantDiff(0, "Nodes to change: 0 of 1")

	t.Log("Without --write-labels the declaration stays in Berth, and diff shows it.")
	r.apply("labels: {disk: ssd, rack: r1}\ntaints: [pool=a:NoSchedule]\nremoveLabels: [legacy]")
	reader := r.startBridge("reader")
	pod := kubetest.NewPod("default", "witness", "1", "1Gi", nil)
	pod.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	r.check(r.kube.Create(t.Context(), pod))
	r.check(r.kube.AwaitBound(t.Context(), pod))
	r.wantDiff(1, "~ node n1\n", "+ label disk=ssd\n", "- label legacy=yes\n", "+ taint pool=a:NoSchedule\n")
	reader.Kill()

	t.Log("With it, what is declared arrives, and another manager's label goes.")
	first, second := r.startBridge("first", "--write-labels"), r.startBridge("second", "--write-labels")
	r.awaitBoth(labels{"disk": "ssd", "rack": "r1", "theirs": "kept"}, notReady, "pool=a:NoSchedule")
	r.wantDiff(0)

	t.Log("Changes by hand are undone.")
	r.check(r.kube.Patch(t.Context(), r.node(), `{"metadata":{"labels":{"disk":"hdd","rack":null,"legacy":"again"}}}`))
	r.awaitBoth(labels{"disk": "ssd", "rack": "r1", "theirs": "kept"}, notReady, "pool=a:NoSchedule")

	t.Log("What cannot be written is warned of, and holds nothing else up.")
	r.apply("labels: {disk: nvme, note: two words, kubernetes.io/hostname: other}\ntaints: [node.kubernetes.io/unreachable:NoExecute]")
	r.await(func() error {
		node := r.node()
		if !maps.Equal(node.Labels, labels{v1.LabelHostname: "n1", "disk": "nvme", "theirs": "kept"}) || !slices.Equal(taintsOf(node, ""), []string{notReady}) {
			return fmt.Errorf("the Node has %v and %q", node.Labels, taintsOf(node, ""))
		}
		if !strings.Contains(first.Log(), "kubernetes.io/hostname is left as it is") {
			return fmt.Errorf("%s has not warned", first.Name)
		}
		return nil
	})
	r.wantDiff(0, `warning: node n1: label "note" is not written`, "node.kubernetes.io/unreachable:NoExecute is not written")

	t.Log("A Node that registers again gets its labels back.")
	r.apply("labels: {disk: nvme}")
	r.check(r.kube.Delete(t.Context(), pod, r.node()))
	r.check(r.kube.Create(t.Context(), kubetest.NewNode("n1", "4", "8Gi", nil)))
	r.awaitBoth(labels{"disk": "nvme"})

	t.Log("What is dropped while no bridge runs goes when one starts, and does not come back as the Node's own.")
	first.Kill()
	second.Kill()
	r.apply("")
	r.wantDiff(1, "- label disk=nvme")
	r.check(first.Start())
	r.awaitBoth(labels{})
	if text, ok := r.node().Annotations[nodes.WrittenAnnotation]; ok {
		t.Errorf("the annotation is left: %q", text)
	}

	t.Log("'berth label' edits are written too.")
	r.check(r.kube.Patch(t.Context(), r.node(), `{"metadata":{"labels":{"stray":"x"}}}`))
	r.awaitBoth(labels{"stray": "x"})
	_, err = r.berth.Client().EditLabels(t.Context(), "n1", labels{"edited": "yes"}, []string{"stray"})
	r.check(err)
	r.awaitBoth(labels{"edited": "yes"})

	t.Log("Deleting the host drops all that it declared.")
	_, err = r.berth.Client().DeleteHost(t.Context(), "n1")
	r.check(err)
	r.awaitBoth(labels{})

	t.Log("A diff that cannot be made is an error, and not a difference.")
	first.Kill()
	r.berth.Servers[0].Kill()
	r.wantDiff(2, "list Berth's hosts")
}

func TestSecondWriterOfTaintsLosesNone(t *testing.T) {
	const declarations = 30
	r := newRig(t)
	r.startBridge("first", "--write-labels")
	r.startBridge("second", "--write-labels")
	r.awaitBoth(labels{})

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	rival := make(chan error, 1)
	go func() { rival <- r.rewriteTaint(ctx) }()
	for i := range declarations {
		taint := fmt.Sprintf("declared-%d:NoSchedule", i)
		_, err := r.berth.Client().DeclareHost(ctx, api.Host{Name: "n1", Taints: []string{taint}})
		r.check(err)
		r.await(func() error {
			if got := taintsOf(r.node(), "declared"); !slices.Equal(got, []string{taint}) {
				return fmt.Errorf("the Node has %q, and not just %s", got, taint)
			}
			return nil
		})
	}
	stop()
	r.check(<-rival)
}

// rewriteTaint replaces a taint of its own with the next, as a careful controller would, until the context ends. It fails if
// the Node ever has another than the last that it wrote.
func (r *rig) rewriteTaint(ctx context.Context) error {
	var last, declared []string
	bridgeWon := time.Now()
	for i := 0; ; i++ {
		node, err := r.kube.Admin.Node(ctx, "n1")
		if err == nil {
			if got := taintsOf(node, "rival"); !slices.Equal(got, last) {
				return fmt.Errorf("the second writer wrote %q, and now finds %q", last, got)
			}
			if got := taintsOf(node, "declared"); !slices.Equal(got, declared) {
				declared, bridgeWon = got, time.Now()
			}
			next := v1.Taint{Key: fmt.Sprint("rival-", i), Effect: v1.TaintEffectNoSchedule}
			others := slices.DeleteFunc(node.Spec.Taints, func(t v1.Taint) bool { return strings.HasPrefix(t.Key, "rival") })
			list, _ := json.Marshal(append(others, next))
			if err = r.kube.Patch(ctx, node, fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"spec":{"taints":%s}}`, node.ResourceVersion, list)); err == nil {
				last = []string{next.ToString()}
			}
		}
		select {
		case <-ctx.Done():
			return nil
		// A writer that never paused would leave the bridge almost no race to win. The pauses grow until it wins one, however slow the machine.
		case <-time.After(rand.N(20*time.Millisecond + time.Since(bridgeWon))):
		}
		if err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
}
