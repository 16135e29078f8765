package bridge_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubetest"
	"github.com/berth/berth/kube/internal/podspec"
)

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      schedulerName: berth
      containers: [{name: web, image: web, resources: {requests: {cpu: 1}}}]
`

func TestDeploymentIsBoundAroundAForeignPod(t *testing.T) {
	r := newRig(t, 1)
	controllers, err := r.StartControllers()
	r.must(err)
	defer controllers.Kill()
	squatter := foreign(newPod("squatter", "3"), "n1")
	r.create(newNode("n1", "4"), newNode("n2", "4"), squatter)
	_, err = r.Kubectl(r.ctx, deployment, "apply", "--filename=-")
	r.must(err)
	awaitCounts := func(want map[string]int) {
		t.Helper()
		r.await(func() error {
			pods, err := r.Pods(r.ctx, "default")
			got := map[string]int{}
			for _, pod := range pods {
				if pod.Labels["app"] == "web" {
					got[pod.Spec.NodeName]++
				}
			}
			if !maps.Equal(got, want) {
				return errors.Join(err, fmt.Errorf("the pods by Node are %v, not %v", got, want))
			}
			return r.agreement()
		})
	}
	r.bridge("b1")
	r.bridge("b2")
	awaitCounts(map[string]int{"n1": 1, "n2": 4, "": 1})

	// A terminating pod holds its room, and one that has finished does not.
	r.must(r.Terminate(r.ctx, squatter))
	r.await(func() error {
		w, err := r.berth.Workload(r.ctx, podspec.WorkloadName(squatter.UID))
		if err == nil && !slices.Contains(slices.Collect(maps.Keys(w.Labels)), podspec.TerminatingLabel) {
			return errors.New("the workload is not marked as terminating")
		}
		return err
	})
	awaitCounts(map[string]int{"n1": 1, "n2": 4, "": 1})
	r.must(r.Patch(r.ctx, squatter, `{"status": {"phase": "Succeeded"}}`, "status"))
	awaitCounts(map[string]int{"n1": 2, "n2": 4})
}

func TestGatesHold(t *testing.T) {
	r := newRig(t, 1)
	_, err := r.berth.DeclareHost(r.ctx, api.Host{Name: "n1", RequireAny: []string{"team=red"}})
	r.must(err)
	red, plain, gated := newPod("red", "1"), newPod("plain", "1"), newPod("gated", "1")
	red.Labels, gated.Labels = map[string]string{"team": "red"}, map[string]string{"team": "red"}
	gated.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "example.com/wait"}}
	r.create(newNode("n1", "4"), gated, plain, red)
	r.bridge("b1")
	r.awaitOn(red, "n1")
	r.awaitPending(plain, v1.PodReasonUnschedulable, "admits only team=red")
	r.awaitPending(gated, v1.PodReasonSchedulingGated)
	if _, err := r.berth.Workload(r.ctx, podspec.WorkloadName(gated.UID)); !errors.Is(err, api.CodeNotFound) {
		t.Errorf("a pod with a scheduling gate has a workload: %v", err)
	}

	r.must(r.Patch(r.ctx, gated, `{"spec": {"schedulingGates": null}}`))
	r.must(r.Patch(r.ctx, plain, `{"metadata": {"labels": {"team": "red"}}}`))
	r.awaitOn(gated, "n1")
	r.awaitOn(plain, "n1")
	r.await(r.agreement)
}

func TestPendingPodIsToldWhy(t *testing.T) {
	r := newRig(t, 1)
	neighbour := foreign(newPod("neighbour", "1"), "n1")
	neighbour.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	stranger := foreign(kubetest.NewPod("kube-public", "stranger", "1", "1Mi", nil), "n1")
	stranger.Spec.Affinity = apartFrom(v1.PodAffinityTerm{Namespaces: []string{"default", "kube-public"}}, "unwelcome")
	large, clashing, unwelcome := newPod("large", "3"), newPod("clashing", "1"), newPod("unwelcome", "1")
	clashing.Spec.Containers[0].Ports, unwelcome.Labels = neighbour.Spec.Containers[0].Ports, map[string]string{"app": "unwelcome"}
	device := newPod("device", "1")
	device.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	r.create(newNode("n1", "4"), neighbour, stranger, large, clashing, unwelcome, device)
	r.bridge("b1")
	r.awaitPending(device, "Unsupported", "spec.resourceClaims")

	r.awaitPending(clashing, v1.PodReasonUnschedulable, "port 80", "default/neighbour")
	message := r.awaitPending(unwelcome, v1.PodReasonUnschedulable, "a pod of another namespace")
	for _, secret := range []string{"kube-public", "stranger", string(stranger.UID)} {
		if strings.Contains(message, secret) {
			t.Errorf("the message %q gives away %q", message, secret)
		}
	}
	message = r.awaitPending(large, v1.PodReasonUnschedulable, "short of cpu", "needs 3")
	r.await(func() error {
		events, err := r.Kubectl(r.ctx, "", "get", "events", "--namespace=default", "--field-selector=reason=FailedScheduling,involvedObject.uid="+string(large.UID))
		if strings.Count(events, message) != 1 {
			return errors.Join(err, fmt.Errorf("the Events are %q", events))
		}
		return nil
	})

	r.create(newNode("n2", "8"))
	for _, pod := range []*v1.Pod{large, clashing, unwelcome} {
		r.awaitOn(pod, "n2")
	}
}

func TestPodIsTranslatedAgainWhenWhatItNamesChanges(t *testing.T) {
	r := newRig(t, 1)
	stored := newPod("stored", "1")
	stored.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
		PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
	}}}
	noisy := kubetest.NewNamespace("", map[string]string{"noisy": "true"})
	noisy.GenerateName = "noisy-"
	r.create(newNode("n1", "4"), newNode("n2", "4"), noisy, stored)
	shy := newPod("shy", "1")
	shy.Spec.NodeSelector = map[string]string{v1.LabelHostname: "n2"}
	shy.Spec.Affinity = apartFrom(v1.PodAffinityTerm{NamespaceSelector: &metav1.LabelSelector{MatchLabels: noisy.Labels}}, "drum")
	r.create(foreign(kubetest.NewPod(noisy.Name, "drum", "1", "1Mi", map[string]string{"app": "drum"}), "n2"), shy)
	r.bridge("b1")

	if message := r.awaitPending(shy, v1.PodReasonUnschedulable, "a pod of another namespace is on n2"); strings.Contains(message, noisy.Name) {
		t.Errorf("the message %q names a namespace that the pod does not", message)
	}
	r.must(r.Patch(r.ctx, noisy, `{"metadata": {"labels": {"noisy": null}}}`))
	r.awaitOn(shy, "n2")

	r.awaitPending(stored, "Waiting", "data")
	size, modes := kubetest.Amounts("storage", "1Gi"), []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
	claim := &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       v1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: v1.VolumeResourceRequirements{Requests: size}, StorageClassName: new(noisy.Name)},
	}
	volume := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: v1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size, PersistentVolumeSource: v1.PersistentVolumeSource{Local: &v1.LocalVolumeSource{Path: "/disk"}},
		NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
			MatchExpressions: []v1.NodeSelectorRequirement{{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{"n2"}}},
		}}}},
	}}
	r.create(claim)
	r.awaitPending(stored, "Waiting", "data is not bound")
	class := fmt.Sprintf(`{"metadata": {"name": %q}, "provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}`, noisy.Name)
	r.must(r.Admin.REST().Post().AbsPath("/apis/storage.k8s.io/v1/storageclasses").SetHeader("Content-Type", "application/json").Body([]byte(class)).Do(r.ctx).Error())
	r.awaitPending(stored, "Unsupported", "spec.volumes[name=data]", "WaitForFirstConsumer")
	r.must(r.Patch(r.ctx, claim, `{"spec": {"volumeName": "disk"}}`))
	r.must(r.Patch(r.ctx, claim, `{"status": {"phase": "Bound"}}`, "status"))
	r.create(volume)
	r.awaitOn(stored, "n2")
	for _, object := range []kubetest.Object{claim, volume} {
		r.must(r.Delete(r.ctx, object))
		r.must(r.Patch(r.ctx, object, `{"metadata": {"finalizers": null}}`))
	}
}

func TestPromiseMadeWhileNoBridgeRanIsWithdrawn(t *testing.T) {
	r := newRig(t, 1)
	pod := newPod("late", "1")
	pod.Labels = map[string]string{"app": "late"}
	r.create(newNode("n1", "4"), newNode("n2", "4"))
	b := r.bridge("b1")
	_, err := r.berth.CordonHosts(r.ctx, api.HostSet{Hosts: []string{"n1", "n2"}})
	r.must(err)
	r.create(pod)
	r.awaitPending(pod, v1.PodReasonUnschedulable, "cordoned")
	b.Kill()

	// Berth promises n1, and does not know of the pod there that bars ours.
	hostile := foreign(newPod("hostile", "1"), "n1")
	hostile.Spec.Affinity = apartFrom(v1.PodAffinityTerm{}, "late")
	r.create(hostile)
	for _, host := range []string{"n1", "n2"} {
		_, err = r.berth.Uncordon(r.ctx, host)
		r.must(err)
	}
	r.bridge("b2")
	r.awaitOn(pod, "n2")
	if pod.Annotations["berth/withdrawn"] == "" || pod.Annotations["berth/placement"] == "" {
		t.Errorf("the pod's annotations are %v", pod.Annotations)
	}
	r.await(r.agreement)
}

func TestPodGoesPastANodeThatOnlyBerthThinksItFits(t *testing.T) {
	r := newRig(t, 1)
	_, err := r.berth.DeclareHost(r.ctx, api.Host{Name: "n1", Labels: map[string]string{"disk": "ssd", "zone": "a"}, Resources: api.Resources{"cpu": "64"}})
	r.must(err)
	picky, large, spread := newPod("picky", "1"), newPod("large", "8"), newPod("spread", "1")
	picky.Spec.NodeSelector = map[string]string{"disk": "ssd"}
	spread.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{TopologyKey: "zone", MaxSkew: 1, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{}}}
	r.create(newNode("n1", "4"), picky, large, spread)
	r.bridge("b1")
	r.awaitPending(picky, v1.PodReasonUnschedulable, "n1 differs from its Node", "node selector")
	r.awaitPending(large, v1.PodReasonUnschedulable, "n1 differs from its Node", "short of cpu")
	r.awaitPending(spread, v1.PodReasonUnschedulable, "n1 differs from its Node", "label zone")

	// Berth would rather have n1, which it takes to be far emptier.
	r.create(newNode("n2", "8"))
	r.awaitOn(large, "n2")

	r.bridge("b2", "--write-labels")
	r.awaitOn(picky, "n1")
	r.awaitOn(spread, "n1")
	r.await(r.agreement)
}

func TestNodesComeAndGo(t *testing.T) {
	r := newRig(t, 1)
	r.bridge("b1")
	node, early, pod := newNode("n1", "4"), foreign(newPod("early", "3"), "n1"), newPod("pod", "2")
	r.create(early, pod)
	r.awaitPending(pod, v1.PodReasonUnschedulable, "no hosts")
	r.create(node)
	r.await(r.agreement)
	if r.must(r.Refresh(r.ctx, pod)); pod.Spec.NodeName != "" || pod.Annotations["berth/withdrawn"] != "" {
		t.Errorf("the Node offered its room before its pod was recorded: %s, %v", pod.Spec.NodeName, pod.Annotations)
	}

	r.must(r.Delete(r.ctx, node))
	r.await(func() error {
		host, err := r.berth.Host(r.ctx, "n1")
		if err == nil && len(host.Resources) > 0 {
			return fmt.Errorf("the host of a Node that has gone has %v", host.Resources)
		}
		return err
	})
	r.create(newNode("n1", "5"))
	r.awaitOn(pod, "n1")
	r.await(r.agreement)
}

func TestBridgeWorksOverTLSWithItsOwnRoleAndTakesUpNewCredentials(t *testing.T) {
	r := &rig{Cluster: shared.Cluster(t), t: t, ctx: t.Context()}
	r.must(r.Clear(r.ctx))
	var err error
	r.servers, err = localcluster.NewSecure(shared.BerthBinary(t), t.TempDir(), 1)
	r.must(err)
	kubetest.CloseAfter(t, r.servers)
	r.must(r.servers.Start(r.ctx))
	r.berth = r.servers.Client()
	tokenFile, caFile := filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "ca.crt")
	flags := []string{"--token-file", tokenFile, "--ca-file", caFile, "--server", r.servers.Addresses()[0]}
	// The file is as a Windows editor saves it.
	newToken := func(name string, role api.TokenRole) {
		token, err := r.berth.CreateToken(r.ctx, api.NewToken{Name: name, Role: role})
		r.must(err)
		r.must(os.WriteFile(tokenFile, []byte("\ufeff"+token.Secret+"\r\n"), 0o600))
	}
	awaitLog := func(p *localcluster.Process, words string) {
		r.await(func() error {
			if !strings.Contains(p.Log(), words) {
				return fmt.Errorf("%s has not logged %q", p.Name, words)
			}
			return nil
		})
	}
	r.must(os.WriteFile(caFile, r.servers.Security.Authority.Cert, 0o600))
	newToken("viewer", api.TokenViewer)
	r.expectFailure("role bridge", flags...)

	// The declared room is false, so the bridge must release a placement as well as write hosts and workloads.
	_, err = r.berth.DeclareHost(r.ctx, api.Host{Name: "n1", Resources: api.Resources{"cpu": "64"}})
	r.must(err)
	pod, large, squatter := newPod("pod", "1"), newPod("large", "8"), foreign(newPod("squatter", "1"), "n1")
	r.create(newNode("n1", "4"), squatter, pod, large)
	address, err := localcluster.FreeAddress()
	r.must(err)
	newToken("first", api.TokenBridge)
	otherCA, err := os.ReadFile(r.CAFile)
	r.must(errors.Join(err, os.WriteFile(caFile, otherCA, 0o600)))
	b, err := r.StartBridge(shared.BridgeBinary(t), "b1", r.servers, append(flags, "--listen", address)...)
	r.must(err)
	awaitLog(b, "unknown authority")
	r.must(os.WriteFile(caFile, r.servers.Security.Authority.Cert, 0o600))
	r.awaitOn(pod, "n1")
	r.awaitPending(large, v1.PodReasonUnschedulable, "differs from its Node")

	_, err = r.berth.RevokeToken(r.ctx, "first")
	r.must(err)
	r.create(newNode("n2", "8"))
	awaitLog(b, "no longer accepts the token")
	newToken("second", api.TokenBridge)
	r.awaitOn(large, "n2")
	r.must(r.Delete(r.ctx, squatter))
	r.await(r.agreement)

	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": "\nberth_kube_bindings_total 2\n"} {
		r.await(func() error {
			response, err := http.Get("http://" + address + path)
			r.must(err)
			defer response.Body.Close()
			if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
				return fmt.Errorf("%s answers %s: %s", path, response.Status, body)
			}
			return nil
		})
	}
}

// expectFailure runs the bridge, which must end with one line that has some words.
func (r *rig) expectFailure(words string, flags ...string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
	defer cancel()
	common := []string{"--kubeconfig", r.BridgeConfig, "--listen", "127.0.0.1:0", "--log-level", "warn"}
	cmd := exec.CommandContext(ctx, shared.BridgeBinary(r.t), append(common, flags...)...)
	cmd.Env = localcluster.CleanEnvironment()
	output, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != 2 || bytes.Count(output, []byte("\n")) != 1 || !bytes.Contains(output, []byte(words)) {
		r.t.Errorf("want exit code 2 and one line with %q, got %d:\n%s", words, code, output)
	}
	r.t.Logf("%s", output)
}

func TestBadSetUpGetsOneClearMessage(t *testing.T) {
	r := &rig{Cluster: shared.Cluster(t), t: t, ctx: t.Context()}
	// This is how the last release answers a route that it does not have.
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"status": 404, "code": "not-found", "detail": "there is no such route"}`)
	}))
	defer old.Close()
	good, err := os.ReadFile(r.BridgeConfig)
	r.must(err)
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		r.must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	nowhere, err := localcluster.FreeAddress()
	r.must(err)
	for words, kubeconfig := range map[string]string{
		"no such file":                         filepath.Join(t.TempDir(), "missing"),
		"the kubeconfig cannot be used":        file("{"),
		"names no cluster":                     file(""),
		"the API server at https://" + nowhere: file(strings.ReplaceAll(string(good), r.Address, nowhere)),
		"does not accept the credentials":      file(regexp.MustCompile(`(token"?: *"?)`).ReplaceAllString(string(good), "${1}wrong")),
		"create pods/binding":                  r.NobodyConfig,
		"too old":                              r.BridgeConfig,
	} {
		r.expectFailure(words, "--kubeconfig", kubeconfig, "--server", old.URL)
	}
}
