// Demo runs Kubernetes, three Berth servers and two bridges on loopback. It scales a Deployment while it kills a bridge and
// then Berth's leader, and fails if a pod is left pending or a Node is overfilled. It then removes a label that another
// manager owns.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubetest"
)

// Three Nodes of three CPUs take nine of these pods.
const (
	podsPerNode = 3
	deployment  = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      schedulerName: berth
      containers:
        - {name: web, image: nginx, resources: {requests: {cpu: 1}}}
`
	hosts = `kind: Host
name: n1
labels: {disk: ssd}
removeLabels: [legacy]
`
)

type demo struct {
	dir, bridgeBinary string
	kube              *kubetest.Cluster
	berth             *localcluster.Cluster
	bridges           [2]*localcluster.Process
}

func main() {
	berth := flag.String("berth", "../bin/berth", "the path of berth")
	bridge := flag.String("bridge", "../bin/berth-kube", "the path of berth-kube")
	flag.Parse()
	if err := run(*berth, *bridge); err != nil {
		fmt.Fprintln(os.Stderr, "demo failed:", err)
		os.Exit(1)
	}
}

func run(berthBinary, bridgeBinary string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	d := &demo{}
	if berthBinary, err = filepath.Abs(berthBinary); err != nil {
		return err
	}
	if d.bridgeBinary, err = filepath.Abs(bridgeBinary); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "berth-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)

	say("A real API server with its controllers, three Berth servers and two bridges. There is no kubelet, so no pod starts.")
	if d.kube, err = kubetest.Start(ctx, d.dir); err != nil {
		return err
	}
	defer d.kube.Close()
	if d.berth, err = kubetest.StartBerth(ctx, berthBinary, d.dir, 3); err != nil {
		return err
	}
	defer d.berth.Close()
	for _, act := range []func(context.Context) error{d.start, d.deploy, d.killBridge, d.killLeader, d.overfill, d.removeLabel} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func say(format string, args ...any) { fmt.Printf("\n# "+format+"\n", args...) }

// show runs command lines in view of the audience.
func (d *demo) show(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		fmt.Println("$", line)
		program, rest, _ := strings.Cut(line, " ")
		cmd := d.berth.Command(ctx, strings.Fields(rest)...)
		switch program {
		case "kubectl":
			cmd = exec.CommandContext(ctx, program, append(strings.Fields(rest), "--cache-dir", "kubectl", "--kubeconfig", d.kube.AdminConfig)...)
		case "berth-kube":
			cmd = exec.CommandContext(ctx, d.bridgeBinary, append(strings.Fields(rest), "--kubeconfig", d.kube.BridgeConfig, "--server", strings.Join(d.berth.Addresses(), ","))...)
			cmd.Env = localcluster.CleanEnvironment()
		}
		cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, os.Stdout, os.Stdout
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	return nil
}

func (d *demo) start(ctx context.Context) (err error) {
	if _, err := d.kube.StartControllers(); err != nil {
		return err
	}
	for _, name := range []string{"n1", "n2", "n3"} {
		if err := d.kube.Create(ctx, kubetest.NewNode(name, fmt.Sprint(podsPerNode), "8Gi", nil)); err != nil {
			return err
		}
	}
	for i := range d.bridges {
		if d.bridges[i], err = d.kube.StartBridge(d.bridgeBinary, fmt.Sprint("bridge-", i+1), d.berth); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(filepath.Join(d.dir, "web.yaml"), []byte(deployment), 0o600), os.WriteFile(filepath.Join(d.dir, "hosts.yaml"), []byte(hosts), 0o600))
}

// awaitBound waits until just some number of pods are bound, with no Node overfilled.
func (d *demo) awaitBound(ctx context.Context, count int) error {
	return localcluster.Await(ctx, func() error {
		pods, err := d.kube.Pods(ctx, "default")
		if err != nil {
			return err
		}
		bound, onNode := 0, map[string]int{}
		for i := range pods {
			if node := pods[i].Spec.NodeName; node != "" {
				bound++
				if onNode[node]++; onNode[node] > podsPerNode {
					return fmt.Errorf("%s is overfilled", node)
				}
			}
		}
		if bound != count {
			return fmt.Errorf("%d pods are bound, not %d", bound, count)
		}
		return nil
	})
}

func (d *demo) deploy(ctx context.Context) error {
	say("A Deployment whose pods say schedulerName: berth.")
	if err := d.show(ctx, "kubectl create -f web.yaml"); err != nil {
		return err
	}
	if err := d.awaitBound(ctx, 3); err != nil {
		return err
	}
	return d.show(ctx, "berth get hosts")
}

// killAndScale times the new pods from the kill, so the figure includes kubectl and the controllers.
func (d *demo) killAndScale(ctx context.Context, victim *localcluster.Process, replicas int) error {
	killed := time.Now()
	victim.Kill()
	if err := d.show(ctx, fmt.Sprint("kubectl scale deployment web --replicas ", replicas)); err != nil {
		return err
	}
	if err := d.awaitBound(ctx, replicas); err != nil {
		return err
	}
	fmt.Printf("All %d pods were bound %d ms after the kill.\n", replicas, time.Since(killed).Milliseconds())
	return nil
}

func (d *demo) killBridge(ctx context.Context) error {
	say("kill -9 one of the two bridges, and scale at once.")
	return d.killAndScale(ctx, d.bridges[0], 6)
}

func (d *demo) killLeader(ctx context.Context) error {
	leader, _, err := d.berth.Leader(ctx)
	if err != nil {
		return err
	}
	say("kill -9 Berth's leader (%s) too, and scale at once.", leader.Name)
	return d.killAndScale(ctx, leader, 9)
}

func (d *demo) overfill(ctx context.Context) error {
	say("The Nodes are full. A tenth pod stays pending, and says why.")
	if err := d.show(ctx, "kubectl scale deployment web --replicas 10"); err != nil {
		return err
	}
	var name string
	err := localcluster.Await(ctx, func() error {
		pods, err := d.kube.Pods(ctx, "default")
		for i := range pods {
			for _, condition := range pods[i].Status.Conditions {
				if condition.Reason == v1.PodReasonUnschedulable {
					name = pods[i].Name
					return nil
				}
			}
		}
		return errors.Join(errors.New("no pod says that it is unschedulable"), err)
	})
	if err != nil {
		return err
	}
	err = d.show(ctx, "kubectl get pods -o custom-columns=NAME:.metadata.name,NODE:.spec.nodeName",
		"kubectl get pod "+name+" -o custom-columns=WHY:.status.conditions[0].message")
	return errors.Join(err, d.awaitBound(ctx, 9))
}

func (d *demo) removeLabel(ctx context.Context) (err error) {
	say("Another manager owns the label legacy. A file says that it must go:\n%s", strings.TrimSpace(hosts))
	err = d.show(ctx, "kubectl label node n1 legacy=yes --field-manager another", "berth apply -f hosts.yaml")
	if err != nil {
		return err
	}
	var exit *exec.ExitError
	if err := d.show(ctx, "berth-kube diff"); !errors.As(err, &exit) || exit.ExitCode() != 1 {
		return errors.Join(errors.New("berth-kube diff should exit 1"), err)
	}
	say("Replace the bridge with one that has --write-labels.")
	d.bridges[1].Kill()
	if _, err := d.kube.StartBridge(d.bridgeBinary, "bridge-3", d.berth, "--write-labels"); err != nil {
		return err
	}
	err = localcluster.Await(ctx, func() error {
		node, err := d.kube.Admin.Node(ctx, "n1")
		if err == nil && (node.Labels["legacy"] != "" || node.Labels["disk"] != "ssd") {
			err = fmt.Errorf("n1 has the labels %v", node.Labels)
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.show(ctx, "kubectl get node n1 --show-labels", "berth-kube diff", "berth audit")
}
