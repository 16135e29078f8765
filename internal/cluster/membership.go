package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// MaxMembers is the most servers that a cluster has.
const MaxMembers = 9

// change runs one change of membership or leadership at a time. The barrier proves that this server
// leads, and that the members it hands to decide are committed.
//
// An error is an *api.Problem if the change was refused, and wraps ErrNotAppended if this server is
// not the leader. Every change is safe to repeat.
func (c *Cluster) change(ctx context.Context, decide func(r *raft.Raft, members []Member) error) error {
	r := c.raft.Load()
	if r == nil || r.State() != raft.Leader {
		return ErrNotAppended
	}
	if err := c.changing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", ErrNotAppended, err)
	}
	defer c.changing.Release(1)
	if err := c.Barrier(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrNotAppended, err)
	}
	return decide(r, c.members())
}

func unfit(format string, args ...any) error { return problem.New(api.CodePeerUnfit, format, args...) }

// Add makes the server at an address a member with no vote; promote gives it one. For a server that
// is a member already, Add records the address. A dry run stops after the checks, here as in Remove
// and Transfer.
func (c *Cluster) Add(ctx context.Context, name, address string, dryRun bool) error {
	return c.change(ctx, func(r *raft.Raft, members []Member) error {
		newcomer, err := c.identify(ctx, name, address)
		if err != nil {
			return err
		}
		if dryRun {
			return c.checkAdmission(members, newcomer)
		}
		return c.admit(ctx, r, members, newcomer)
	})
}

// identify asks the server at an address who it is, and turns it away if it cannot be a member.
func (c *Cluster) identify(ctx context.Context, name, address string) (Member, error) {
	var p probe
	switch err := c.ask(ctx, Member{Address: address}, probePath, probeTimeout, &p); {
	case err != nil:
		return Member{}, unfit("the leader, %s, cannot reach %s at %s: %v", c.config.Name, name, address, err)
	case nameOf(p.Member) != name:
		return Member{}, unfit("the server at %s is %s, not %s", address, nameOf(p.Member), name)
	case p.Cluster != "" && p.Cluster != c.ID():
		return Member{}, unfit("%s belongs to another cluster, %s; empty its data directory, and start it with --join", name, p.Cluster)
	case p.Cluster != "" && !includes(c.members(), p.Member):
		return Member{}, unfit("%s was removed from this cluster; empty its data directory, and start it with --join", name)
	}
	return Member{ID: p.Member, Address: address}, nil
}

func (c *Cluster) checkAdmission(members []Member, newcomer Member) error {
	name := newcomer.Name()
	old, taken := named(members, name)
	occupant := slices.IndexFunc(members, func(m Member) bool { return m.Address == newcomer.Address && m.Name() != name })
	switch {
	case old.ID == newcomer.ID && old.Address == newcomer.Address:
		return nil
	case occupant >= 0:
		return problem.New(api.CodeExists, "%s is the address of the member %s; if that one is gone for good, remove it first", newcomer.Address, members[occupant].Name())
	case old.ID == newcomer.ID:
		return nil
	case taken && old.Address != newcomer.Address:
		// Silence would not do as proof that the old one is gone: it may only be restarting.
		return problem.New(api.CodeNameTaken, "%s is already a member, at %s; choose another name, or if that one is gone for good, remove it first", name, old.Address)
	case !taken && len(members) >= MaxMembers:
		return problem.New(api.CodeClusterFull, "a cluster has at most %d servers; remove one first", MaxMembers)
	case IsWildcard(c.config.Address):
		return unfit("the leader, %s, listens on %s and has no address for others to use; restart it with --advertise", c.config.Name, c.config.Address)
	}
	return nil
}

func (c *Cluster) admit(ctx context.Context, r *raft.Raft, members []Member, newcomer Member) error {
	if err := c.checkAdmission(members, newcomer); err != nil {
		return err
	}
	name := newcomer.Name()
	switch old, taken := named(members, name); {
	case old.ID == newcomer.ID && old.Address == newcomer.Address:
		return nil
	case old.ID == newcomer.ID:
		return c.readdress(ctx, r, newcomer)
	case taken:
		c.config.Logger.Warn("a server has lost its data directory; replacing its old self", "server", name)
		if err := await(ctx, r.RemoveServer(old.ID, 0, rpcTimeout)); err != nil {
			return err
		}
	}
	c.config.Logger.Info("adding a server, which will vote once it has caught up", "server", name, "address", newcomer.Address)
	return await(ctx, r.AddNonvoter(newcomer.ID, c.recordOf(newcomer), 0, rpcTimeout))
}

// Remove takes a server out of the cluster. A leader does not remove itself: it hands over, and
// returns ErrNotAppended so that its successor is asked.
func (c *Cluster) Remove(ctx context.Context, name string, dryRun bool) error {
	return c.change(ctx, func(r *raft.Raft, members []Member) error {
		leaving, isMember := named(members, name)
		if !isMember && c.wasLatelyMember(name) {
			return nil // a retry
		} else if !isMember {
			return noSuchPeer(name, members)
		}
		staying := slices.DeleteFunc(members, func(m Member) bool { return m.ID == leaving.ID })
		if err := c.checkQuorumOf(ctx, staying, name); err != nil || dryRun {
			return err
		}
		if name == c.config.Name {
			if err := c.handOver(ctx, r, staying); err != nil {
				return err
			}
			return ErrNotAppended
		}
		c.config.Logger.Info("removing a server", "server", name)
		c.noteMembers([]Member{leaving})
		return await(ctx, r.RemoveServer(leaving.ID, 0, rpcTimeout))
	})
}

func noSuchPeer(name string, members []Member) error {
	return problem.New(api.CodeNotFound, "there is no server %s; the cluster has %s", name, namesOf(members))
}

func (c *Cluster) checkQuorumOf(ctx context.Context, staying []Member, leaving string) error {
	var up, down []Member
	for i, p := range c.probeAll(ctx, staying) {
		if m := staying[i]; m.Voter && c.fault(m, &p) == nil {
			up = append(up, m)
		} else if m.Voter {
			down = append(down, m)
		}
	}
	switch {
	case len(up)+len(down) == 0:
		return problem.New(api.CodeWouldLoseQuorum, "%s is the only voter; add another server first", leaving)
	case len(up) < majorityOf(staying):
		return problem.New(api.CodeWouldLoseQuorum, "without %s, only %d of %d voters would be healthy, which is no majority; first bring back or remove %s",
			leaving, len(up), len(up)+len(down), namesOf(down))
	}
	return nil
}
