package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/kube/internal/kubetest"
)

// measureStart times each scheduler from its start to its first Binding, on one large cluster.
func measureStart(ctx context.Context) error {
	if *startPods+3 > *startNodes*podsPerNode {
		return errors.New("the pods would not all fit: raise -start-nodes")
	}
	fmt.Printf("\nFrom the start to the first Binding, on %d Nodes with %d bound pods, and peak memory\n", *startNodes, *startPods)
	return inArena(ctx, *startNodes, func(ctx context.Context, a *arena) error {
		err := kubetest.Parallel(*startPods, func(i int) error {
			pod := newPod(fmt.Sprint("bound-", i), forKube)
			pod.Labels, pod.Spec.NodeName = map[string]string{"app": fmt.Sprint("app-", i/100)}, nodeName(i%*startNodes)
			return a.Create(ctx, pod)
		})
		if err != nil {
			return err
		}
		if err := a.timeStart(ctx, "kube-scheduler", forKube, func() (*localcluster.Process, error) { return a.StartScheduler("") }); err != nil {
			return err
		}
		if err := a.startBerth(ctx, *servers); err != nil {
			return err
		}
		for i, title := range []string{"berth-kube, with Berth empty", "berth-kube, started again"} {
			start := func() (*localcluster.Process, error) {
				return a.StartBridge(*bridgeBinary, fmt.Sprint("bridge-", i), a.berth)
			}
			if err := a.timeStart(ctx, title, forBerth, start); err != nil {
				return err
			}
		}
		for _, server := range a.berth.Servers {
			fmt.Printf("  %-42s %10s\n", "Berth's server "+server.Name, peakMemory(server))
		}
		return nil
	})
}

// timeStart starts a scheduler with one pod waiting for it, and ends it once that is bound.
func (a *arena) timeStart(ctx context.Context, title, scheduler string, start func() (*localcluster.Process, error)) error {
	pod := newPod("", scheduler)
	pod.GenerateName = "probe-"
	if err := a.Create(ctx, pod); err != nil {
		return err
	}
	began := time.Now()
	p, err := start()
	if err != nil {
		return err
	}
	defer p.Kill()
	err = poll(ctx, func() (bool, error) {
		if !p.Running() {
			return false, fmt.Errorf("it has ended:\n%s", kubetest.LogTail(p))
		}
		err := a.Refresh(ctx, pod)
		return pod.Spec.NodeName != "", err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	fmt.Printf("  %-32s %7.1f s %10s\n", title, time.Since(began).Seconds(), peakMemory(p))
	return nil
}
