package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/berth/berth/internal/localcluster"
)

// A stream creates a pod at each interval. The kill comes after the first podsBeforeKill.
const (
	streamInterval = 20 * time.Millisecond
	streamPods     = 100
	podsBeforeKill = 25
)

// bridgeReady is what a bridge logs when it starts to bind.
const bridgeReady = "scheduling: cluster="

// measurePauses kills a part of each scheduler under a steady stream of new pods.
func measurePauses(ctx context.Context) error {
	if (2+2**kills)*streamPods > *nodeCount*podsPerNode {
		return errors.New("the pods would not all fit: raise -nodes")
	}
	fmt.Printf("\nThe longest wait from creating a pod to its Binding, with a pod every %v on %d Nodes\n", streamInterval, *nodeCount)
	return errors.Join(inArena(ctx, *nodeCount, pauseOfKubeScheduler), inArena(ctx, *nodeCount, pausesOfBerth))
}

func pauseOfKubeScheduler(ctx context.Context, a *arena) error {
	processes := &localcluster.Cluster{Dir: a.Dir}
	defer processes.Close()
	// The lease has its default timings.
	args := []string{"--kubeconfig=" + a.AdminConfig, "--secure-port=0", "--leader-elect", "--kube-api-qps=10000", "--kube-api-burst=10000"}
	leader, standby := processes.Other("leader", "kube-scheduler", args...), processes.Other("standby", "kube-scheduler", args...)
	if err := errors.Join(leader.Start(), awaitLog(ctx, leader, "successfully acquired lease", 1)); err != nil {
		return err
	}
	if err := errors.Join(standby.Start(), awaitLog(ctx, standby, "attempting to acquire leader lease", 1)); err != nil {
		return err
	}
	s, err := a.newStream(ctx, forKube)
	if err != nil {
		return err
	}
	if err := s.measure(ctx, "kube-scheduler, nothing killed", nil); err != nil {
		return err
	}
	return s.measure(ctx, "kube-scheduler, its leader killed", leader)
}

func pausesOfBerth(ctx context.Context, a *arena) (err error) {
	if err := a.startBerth(ctx, 3); err != nil {
		return err
	}
	var bridges [2]*localcluster.Process
	for i := range bridges {
		if bridges[i], err = a.StartBridge(*bridgeBinary, fmt.Sprint("bridge-", i), a.berth); err != nil {
			return err
		}
		if err := awaitLog(ctx, bridges[i], bridgeReady, 1); err != nil {
			return err
		}
	}
	s, err := a.newStream(ctx, forBerth)
	if err != nil {
		return err
	}
	if err := s.measure(ctx, "berth-kube, nothing killed", nil); err != nil {
		return err
	}
	for i := range *kills {
		bridge := bridges[i%2]
		if err := s.measure(ctx, "berth-kube, one bridge of two killed", bridge); err != nil {
			return err
		}
		if err := errors.Join(bridge.Start(), awaitLog(ctx, bridge, bridgeReady, 2+i/2)); err != nil {
			return err
		}
	}
	for range *kills {
		leader, _, err := a.berth.Leader(ctx)
		if err != nil {
			return err
		}
		if err := s.measure(ctx, "berth-kube, Berth's leader killed", leader); err != nil {
			return err
		}
		if err := a.berth.Start(ctx); err != nil {
			return err
		}
		// The next kill must find the restarted server able to vote.
		err = localcluster.Await(ctx, func() error {
			_, err := leader.Client().Hosts(ctx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stream creates pods for one scheduler.
type stream struct {
	arena     *arena
	watch     *bindings
	scheduler string
	created   int
}

func (a *arena) newStream(ctx context.Context, scheduler string) (*stream, error) {
	watch, err := a.watchBindings(ctx)
	return &stream{arena: a, watch: watch, scheduler: scheduler}, err
}

// measure creates one run of pods, kills the victim (if any) during it, and prints the longest wait.
func (s *stream) measure(ctx context.Context, title string, victim *localcluster.Process) error {
	ticker := time.NewTicker(streamInterval)
	defer ticker.Stop()
	sent := map[string]time.Time{}
	for i := range streamPods {
		<-ticker.C
		name := fmt.Sprint("pod-", s.created)
		sent[name] = time.Now()
		s.created++
		if err := s.arena.Create(ctx, newPod(name, s.scheduler)); err != nil {
			return err
		}
		if i == podsBeforeKill && victim != nil {
			victim.Signal(syscall.SIGKILL)
		}
	}
	if victim != nil {
		victim.Kill() // It has gone by now, and this lets it be started again.
	}
	bound, err := s.watch.await(ctx, s.created)
	if err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	var longest time.Duration
	for name, at := range sent {
		longest = max(longest, bound[name].Sub(at))
	}
	fmt.Printf("  %-40s %7.3f s\n", title, longest.Seconds())
	return nil
}
