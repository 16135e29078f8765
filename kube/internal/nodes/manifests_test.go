package nodes_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubeapi"
	"github.com/berth/berth/kube/internal/kubetest"
)

func TestRolesGrantWhatTheBridgeNeedsAndNoMore(t *testing.T) {
	for file, use := range map[string]kubeapi.Use{"rbac.yaml": kubeapi.ToSchedule, "rbac-write-labels.yaml": kubeapi.ToWriteLabels} {
		var needed []string
		for _, permission := range kubeapi.Permissions {
			for _, verb := range permission.Verbs {
				if permission.For&use != 0 {
					needed = append(needed, verb+" "+permission.Resource)
				}
			}
		}
		slices.Sort(needed)
		if granted := grantedBy(t, file); !slices.Equal(granted, slices.Compact(needed)) {
			t.Errorf("%s grants\n%q\nand the bridge needs\n%q", file, granted, needed)
		}
	}
}

// grantedBy returns each "verb resource.group" of the roles in a file, sorted.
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
					granted = append(granted, strings.TrimSuffix(verb+" "+resource+"."+strings.Join(rule.APIGroups, ","), "."))
				}
			}
		}
	}
	slices.Sort(granted)
	return granted
}

func TestDeploymentIsRestrictedAndItsArgumentsSchedule(t *testing.T) {
	r := &rig{T: t, kube: shared.Cluster(t)}
	r.check(r.kube.Clear(t.Context()))
	_, err := r.kube.Kubectl(t.Context(), "", "label", "--overwrite", "namespace", "berth", "pod-security.kubernetes.io/warn=restricted")
	r.check(err)
	accepted, err := r.kube.Kubectl(t.Context(), "", "create", "--dry-run=server", "--warnings-as-errors", "-o", "json", "-f", "../../../deploy/kubernetes/deployment.yaml")
	r.check(err)
	var deployment struct {
		Spec struct{ Template v1.PodTemplateSpec }
	}
	r.check(json.NewDecoder(strings.NewReader(accepted)).Decode(&deployment))
	container := deployment.Spec.Template.Spec.Containers[0]

	r.berth, err = localcluster.NewSecure(shared.BerthBinary(t), t.TempDir(), 1)
	r.check(err)
	kubetest.CloseAfter(t, r.berth)
	r.check(r.berth.Start(t.Context()))
	secret := t.TempDir()
	r.check(r.berth.Command(t.Context(), "token", "create", "kube", "--role", "bridge", "--out", secret+"/bridge.token").Run())
	r.check(os.WriteFile(secret+"/ca.crt", r.berth.Security.Authority.Cert, 0o600))
	address, err := localcluster.FreeAddress()
	r.check(err)
	args := strings.Join(container.Args, " ")
	args = strings.NewReplacer(container.VolumeMounts[0].MountPath, secret, fmt.Sprint("=:", container.Ports[0].ContainerPort), "="+address).Replace(args)
	r.startBridge("bridge", strings.Fields(regexp.MustCompile(`--server=\S+`).ReplaceAllString(args, ""))...)

	for _, probe := range []*v1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		if probe.HTTPGet.Port.StrVal != container.Ports[0].Name {
			t.Errorf("%v does not reach the bridge's port", probe)
		}
		r.await(func() error {
			_, err := get(address + probe.HTTPGet.Path)
			return err
		})
	}
	pod := kubetest.NewPod("default", "web", "1", "1Gi", nil)
	r.check(r.kube.Create(t.Context(), kubetest.NewNode("n1", "4", "8Gi", nil), pod))
	r.check(r.kube.AwaitBound(t.Context(), pod))
}

func TestManualListsTheBridgesMetrics(t *testing.T) {
	r := newRig(t)
	address, err := localcluster.FreeAddress()
	r.check(err)
	r.startBridge("bridge", "--write-labels", "--listen", address)
	var exposition string
	r.await(func() (err error) {
		exposition, err = get(address + "/metrics")
		return err
	})
	manual, err := os.ReadFile("../../../docs/monitoring.md")
	r.check(err)
	names := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`berth_kube_\w+`).FindAllString(text, -1))))
	}
	if listed, exposed := names(string(manual)), names(exposition); !slices.Equal(listed, exposed) {
		t.Errorf("docs/monitoring.md lists\n%q\nand the bridge exposes\n%q", listed, exposed)
	}
}

func get(addressAndPath string) (string, error) {
	response, err := http.Get("http://" + addressAndPath)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
