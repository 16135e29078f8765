package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/transport"
)

const pollEvery = time.Second

// Run takes part in the cluster until ctx ends, and then closes the data directory. While this
// server leads, it runs lead, whose context ends with the term.
func (c *Cluster) Run(ctx context.Context, lead func(term context.Context)) (err error) {
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.bootstrap.Form(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	t := transport.New(c.stream, c.store, c.config.Logger)
	c.membership.Attach(t)
	r, err := c.startRaft(t)
	if err != nil {
		return errors.Join(err, t.Close())
	}
	var running sync.WaitGroup
	running.Go(func() { c.node.TrackLeader(ctx) })
	running.Go(func() { c.detector.Run(ctx, t.StartElection) })
	running.Go(func() { c.pollPeers(ctx) })
	running.Go(func() { c.membership.Promote(ctx) })
	running.Go(func() { c.compactor.Run(ctx, r) })
	running.Go(func() { c.node.LeadEachTerm(ctx, lead) })
	running.Wait()

	stopped := r.Shutdown()
	// Closing the connections first ends any call that is waiting on a frozen peer.
	return errors.Join(t.Close(), stopped.Error())
}

func (c *Cluster) startRaft(t *transport.Transport) (*raft.Raft, error) {
	id, st := c.node.Identity(), c.store
	config := raft.DefaultConfig()
	config.LocalID = id.Member
	config.Logger = c.stream.RaftLogger(c.config.Logger)
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = node.HeartbeatTimeout, node.HeartbeatTimeout, node.HeartbeatTimeout
	config.NoLegacyTelemetry = true
	config.ShutdownOnRemove = false
	c.compactor.Configure(config)

	used, err := st.HasRaftState()
	if err != nil {
		return nil, err
	}
	if !used && len(id.Founders) > 0 {
		if err := raft.BootstrapCluster(config, st, st, st.Snapshots(), t, id.Founders.AsVoters()); err != nil {
			return nil, fmt.Errorf("form the cluster: %w", err)
		}
	}
	st.OverlapWhile(c.node.NeedsFollower)
	log := c.compactor.Retaining(st.CachedLog(), t.FollowerPositions)
	r, err := raft.NewRaft(config, c.config.FSM, log, st, st.Snapshots(), t)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", c.config.DataDir, err)
	}
	c.node.Attach(r)
	if members := c.node.Members(); len(members) == 1 && members[0].ID == id.Member {
		t.StartElection() // there is nobody to wait for
	}
	return r, nil
}

// pollPeers probes the other servers regularly, and stops this one if it must not go on.
func (c *Cluster) pollPeers(ctx context.Context) {
	for first := true; first || node.Pause(ctx, pollEvery); first = false {
		if err := c.pollOnce(ctx, first); err != nil {
			c.config.Stop(err)
			return
		}
	}
}

func (c *Cluster) pollOnce(ctx context.Context, first bool) error {
	members := c.node.Members()
	c.membership.NoteMembers(members)
	c.stream.HangUpOn(c.removed.Bars)
	probes := c.node.ProbeAll(ctx, c.bootstrap.WithContacts(members))
	if first {
		if err := c.bootstrap.CheckForOtherCluster(members, probes); err != nil {
			return err
		}
	}
	if err := c.bootstrap.DetectRemoval(ctx, probes); err != nil {
		return err
	}
	if c.node.Raft().State() == raft.Leader {
		c.membership.RecordAddresses(ctx, probes)
	}
	return nil
}
