package bridge_test

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/localcluster"
)

var (
	faultRounds = flag.Int("fault-rounds", 1, "how many times the fault test goes through its faults")
	faultSeed   = flag.Uint64("fault-seed", 0, "the seed of the fault test's choices; 0 draws one")
)

// outage is how long a fault lasts that stops all binding.
const outage = time.Second

type faultRig struct {
	*rig
	seen    *replay
	random  *rand.Rand
	bridges []*localcluster.Process
	slow    *slowWatches
}

var faults = []struct {
	name   string
	inject func(*faultRig)
}{
	{"kill a bridge", func(f *faultRig) { f.whileKilled(f.progress, f.anyBridge()) }},
	{"freeze a bridge", func(f *faultRig) { f.whileFrozen(f.progress, f.anyBridge()) }},
	{"kill every bridge", func(f *faultRig) { f.whileKilled(func() { time.Sleep(outage) }, f.bridges...) }},
	{"delay a bridge's watches", func(f *faultRig) { f.whileDelayed(func() { time.Sleep(2 * outage); f.progress() }) }},
	{"start a bridge while another's watches are delayed", func(f *faultRig) {
		f.whileDelayed(func() { f.whileKilled(func() { time.Sleep(outage) }, f.bridges[1:]...); f.progress() })
	}},
	{"kill Berth's leader", func(f *faultRig) { f.whileKilled(f.progress, f.leaderFirst()[0]) }},
	{"freeze Berth's leader", func(f *faultRig) { f.whileFrozen(f.progress, f.leaderFirst()[0]) }},
	{"lose Berth's quorum", func(f *faultRig) { f.whileKilled(func() { time.Sleep(outage) }, f.leaderFirst()[:2]...) }},
	{"restore Berth", func(f *faultRig) { f.restore() }},
	{"restore Berth while a bridge is frozen", func(f *faultRig) { f.whileFrozen(func() { f.restore(); f.progress() }, f.anyBridge()) }},
	{"restart the API server", func(f *faultRig) {
		f.whileKilled(func() {}, f.APIServer)
		f.must(f.AwaitReady(f.ctx))
	}},
}

func TestNoFaultOverfillsANodeOrLeaksRoom(t *testing.T) {
	seed := cmp.Or(*faultSeed, rand.Uint64())
	t.Logf("-fault-seed %d", seed)
	f := &faultRig{rig: newRig(t, 3), seen: &replay{}, random: rand.New(rand.NewPCG(seed, 0))}
	reserved := newNode(foreignNode, "1")
	reserved.Spec.Taints = []v1.Taint{{Key: "other", Effect: v1.TaintEffectNoSchedule}}
	f.create(reserved)
	for i := range churnNodes {
		f.create(newNode(fmt.Sprint("n", i), fmt.Sprint(nodeMillis, "m")))
	}
	f.slow = f.slowWatches()
	f.bridges = []*localcluster.Process{f.bridge("b1", "--kubeconfig", f.slow.kubeconfig), f.bridge("b2"), f.bridge("b3")}

	var watching, churning sync.WaitGroup
	watchCtx, stopWatching := context.WithCancel(f.ctx)
	churnCtx, stopChurning := context.WithCancel(watchCtx)
	defer func() { stopChurning(); stopWatching(); watching.Wait(); churning.Wait() }()
	watching.Go(func() { f.seen.run(watchCtx, f.Admin) })
	churning.Go(func() { churn(churnCtx, f.Cluster, f.seen, rand.New(rand.NewPCG(seed, 1))) })
	f.progress()
	for range *faultRounds {
		for _, i := range f.random.Perm(len(faults)) {
			began := time.Now()
			faults[i].inject(f)
			f.progress()
			t.Logf("%s: %s", faults[i].name, time.Since(began).Round(time.Millisecond))
		}
	}
	stopChurning()
	churning.Wait()
	f.await(f.agreement)

	// With room for all, no pod is left behind.
	for i := range churnPods {
		f.create(newNode(fmt.Sprint("spare", i), fmt.Sprint(nodeMillis, "m")))
	}
	pods, err := f.Pods(f.ctx, "")
	f.must(err)
	for i := range pods {
		f.must(f.AwaitBound(f.ctx, &pods[i]))
	}
	f.await(f.agreement)
	audit, err := f.berth.Audit(f.ctx)
	f.must(err)
	stopWatching()
	watching.Wait()
	t.Logf("%d pods were bound", f.seen.bindings)
	if len(f.seen.breaches)+len(audit.Violations) > 0 || f.seen.fullest < nodeMillis {
		t.Errorf("the fullest Node held %dm; breaches:\n%s\nviolations: %v", f.seen.fullest, strings.Join(f.seen.breaches, "\n"), audit.Violations)
	}
	for _, b := range f.bridges {
		if !b.Running() {
			t.Errorf("%s has ended", b.Name)
		}
	}
}

// progress waits until some more pods have been bound.
func (f *faultRig) progress() {
	f.t.Helper()
	want := f.seen.bound() + 8
	f.await(func() error {
		if got := f.seen.bound(); got < want {
			return fmt.Errorf("%d pods were bound, not %d", got, want)
		}
		return nil
	})
}

func (f *faultRig) anyBridge() *localcluster.Process { return f.bridges[f.random.IntN(len(f.bridges))] }

func (f *faultRig) leaderFirst() []*localcluster.Process {
	leader, others, err := f.servers.Leader(f.ctx)
	f.must(err)
	return append([]*localcluster.Process{leader}, others...)
}

func (f *faultRig) whileKilled(do func(), processes ...*localcluster.Process) {
	for _, p := range processes {
		p.Kill()
	}
	do()
	for _, p := range processes {
		logged := len(p.Log())
		f.must(p.Start())
		if slices.Contains(f.bridges, p) {
			f.awaitScheduling(p, logged)
		}
	}
}

func (f *faultRig) whileFrozen(do func(), p *localcluster.Process) {
	p.Signal(syscall.SIGSTOP)
	defer p.Signal(syscall.SIGCONT)
	do()
}

func (f *faultRig) whileDelayed(do func()) {
	f.slow.held.Lock()
	defer f.slow.held.Unlock()
	do()
}

// restore takes Berth back to before some pods were bound.
func (f *faultRig) restore() {
	var backup bytes.Buffer
	f.must(f.berth.SaveSnapshot(f.ctx, &backup))
	f.progress()
	f.await(func() error {
		_, err := f.berth.RestoreSnapshot(f.ctx, bytes.NewReader(backup.Bytes()), int64(backup.Len()))
		return err
	})
}
