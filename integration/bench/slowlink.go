package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/integration/chaos/link"
	"github.com/berth/berth/internal/localcluster"
)

const (
	slowLinkBitsPerSecond = 8_000_000
	slowLinkBytes         = 15_000_000 // which take 15 s at that rate
)

var (
	slowLinkCatchUp = measure{"A follower at 8 Mbit/s catches up with 15 MB", "s"}
	slowLinkPause   = measure{"Slowest small write meanwhile", "ms"}
)

// slowLink makes one large write while a follower is behind a slow link. An election fails the benchmark.
func (b *bench) slowLink(ctx context.Context) error {
	for range b.runs {
		if err := b.slowLinkOnce(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) slowLinkOnce(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "berth-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	local := &localcluster.Cluster{Binary: b.binary, Dir: dir}
	mesh, err := link.LayOut(ctx, local)
	if err != nil {
		return err
	}
	defer mesh.Close()
	defer local.Close()
	c := &cluster{Cluster: local}
	if err := c.heal(ctx); err != nil {
		return err
	}
	leader, slow := c.leader.Client(), c.followers[0]
	defer leader.Close()
	before, err := leader.Status(ctx)
	if err != nil {
		return err
	}
	mesh.Throttle(slow.Name, slowLinkBitsPerSecond)
	began := time.Now()
	large, err := leader.Apply(ctx, link.Ballast(slowLinkBytes))
	if err != nil {
		return err
	}
	slowest, err := writeUntilCaughtUp(ctx, leader, slow, large.Revision)
	if err != nil {
		return err
	}
	b.results.add(berth, slowLinkCatchUp, time.Since(began).Seconds())
	b.results.add(berth, slowLinkPause, milliseconds(slowest))
	after, err := leader.Status(ctx)
	if err == nil && after.Term != before.Term {
		err = fmt.Errorf("the term rose from %d to %d", before.Term, after.Term)
	}
	return err
}

// writeUntilCaughtUp makes small writes until a follower has a revision, and returns the longest that one took.
func writeUntilCaughtUp(ctx context.Context, leader *client.Client, follower *localcluster.Process, revision uint64) (slowest time.Duration, err error) {
	var failed error
	err = localcluster.Await(ctx, func() error {
		sent := time.Now()
		_, err := leader.PutWorkload(ctx, api.Workload{Name: "small", Replicas: new(0), Labels: map[string]string{"value": rand.Text()}})
		slowest, failed = max(slowest, time.Since(sent)), cmp.Or(failed, err)
		status, err := follower.Status(ctx)
		if err == nil && status.Revision < revision {
			err = fmt.Errorf("%s is at revision %d of %d", follower.Name, status.Revision, revision)
		}
		return err
	})
	return slowest, errors.Join(failed, err)
}
