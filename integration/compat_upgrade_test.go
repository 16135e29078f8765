package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func TestARollingUpgradeAndBackUnderLoadFailsNoRequest(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := startMixed(t, []string{old, old, old}, "--snapshot-every", "64")
	c.Binary = old
	hook, _ := c.startRecorder("h1", "")
	c.berth("place", "steady")
	runs := hook.awaitRun(0, "steady active")
	c.berth("cordon", "h1")
	c.declare("h2")

	load := c.startUpgradeLoad()
	for _, build := range []string{binary, old} {
		leader, followers := c.leader()
		for _, s := range append(followers, leader) {
			load.awaitMore()
			c.replaceBuild(s, build)
		}
	}
	load.awaitMore()
	acknowledged := load.stop()

	stored := map[string]uint64{}
	for _, p := range c.placements(client.OnHost("h2")) {
		stored[p.Workload] = p.ID
	}
	if !maps.Equal(stored, acknowledged) {
		t.Errorf("%d placements were acknowledged, and the %d stored are not the same", len(acknowledged), len(stored))
	}
	for _, list := range hook.lists()[runs:] {
		if len(list.Items) != 1 {
			t.Errorf("the hook was given %+v", list.Items)
		}
	}
	c.audit()
}

// upgradeLoad is callers that each place a workload and read it back, again and again, and a watcher
// that must see every revision once. The servers name the workloads, so a doubled write shows.
type upgradeLoad struct {
	*cluster
	cancel            context.CancelFunc
	writers, watchers sync.WaitGroup
	stopping          atomic.Bool
	watched           atomic.Uint64 // the last revision that the watcher saw

	mu           sync.Mutex
	acknowledged map[string]uint64 // placement ids, by workload
}

// maxUpgradeWrites bounds the load if a step of the upgrade hangs.
const maxUpgradeWrites = 100_000

func (c *cluster) startUpgradeLoad() *upgradeLoad {
	ctx, cancel := context.WithCancel(c.ctx)
	l := &upgradeLoad{cluster: c, cancel: cancel, acknowledged: map[string]uint64{}}
	c.t.Cleanup(func() { l.writers.Wait(); l.watchers.Wait() })
	l.watched.Store(c.audit().Revision)
	l.watchers.Go(func() { l.watch(ctx) })
	addresses := c.Addresses()
	for i := range addresses { // each starts at another server
		caller := must(client.New(client.Config{Servers: slices.Concat(addresses[i:], addresses[:i])}))(c.t)
		l.writers.Go(func() {
			defer caller.Close()
			for !l.stopping.Load() && l.count() < maxUpgradeWrites {
				if err := l.placeAndRead(ctx, caller); err != nil {
					l.fail(ctx, "caller "+strconv.Itoa(i), err)
					return
				}
			}
		})
	}
	return l
}

func (l *upgradeLoad) fail(ctx context.Context, who string, err error) {
	if ctx.Err() == nil {
		l.t.Errorf("%s: %v", who, err)
	}
}

func (l *upgradeLoad) placeAndRead(ctx context.Context, caller *client.Client) error {
	placed, err := caller.Place(ctx, api.Workload{})
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.acknowledged[placed.Name] = placed.Placements[0].ID
	l.mu.Unlock()
	_, err = caller.Workload(ctx, placed.Name)
	return err
}

func (l *upgradeLoad) watch(ctx context.Context) {
	for revision, err := range l.api.Watch(ctx, client.After(l.watched.Load())) {
		if err == nil && revision.Revision != l.watched.Load()+1 {
			err = fmt.Errorf("revision %d follows %d", revision.Revision, l.watched.Load())
		}
		if err != nil {
			l.fail(ctx, "the watcher", err)
			return
		}
		l.watched.Store(revision.Revision)
	}
}

func (l *upgradeLoad) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acknowledged)
}

func (l *upgradeLoad) awaitMore() {
	l.t.Helper()
	target := l.count() + 20
	l.await(func() error {
		if l.count() < target && !l.t.Failed() {
			return errors.New("the writes have stalled")
		}
		return nil
	})
}

// stop lets the requests in flight end and the watcher catch up, and returns what was acknowledged.
func (l *upgradeLoad) stop() map[string]uint64 {
	l.t.Helper()
	l.stopping.Store(true)
	l.writers.Wait()
	last := l.audit().Revision
	l.await(func() error {
		if l.watched.Load() < last && !l.t.Failed() {
			return fmt.Errorf("the watcher is at revision %d of %d", l.watched.Load(), last)
		}
		return nil
	})
	l.cancel()
	l.watchers.Wait()
	return l.acknowledged
}
