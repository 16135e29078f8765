package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// ErrRemoved marks the error with which a server stops because it is no longer a member.
var ErrRemoved = errors.New("this server was removed from its cluster")

const (
	standingEvery = time.Second
	// retryWindow is how long a repeated removal of a server still succeeds.
	retryWindow = time.Minute
)

// watchStanding stops this server once it learns that it is no longer a member. Raft does not tell
// a server that was down or cut off when it was removed.
func (c *Cluster) watchStanding(ctx context.Context, r *raft.Raft) {
	for first := true; first || pause(ctx, standingEvery); first = false {
		members := c.members()
		c.noteMembers(members)
		probes := c.probeAll(ctx, c.acquaintances(members))
		if first {
			if err := c.checkForStrangers(members, probes); err != nil {
				c.config.Stop(err)
				return
			}
		}
		if reason := c.findDismissal(ctx, probes); reason != "" {
			id := *c.identity.Load()
			id.Removed = reason
			c.config.Stop(errors.Join(c.removedError(reason), c.saveIdentity(id)))
			return
		}
		if r.State() == raft.Leader {
			c.recordAddresses(ctx, r, probes)
		}
	}
}

// acquaintances are the members, and then whoever else was named at start.
func (c *Cluster) acquaintances(members []Member) []Member {
	all := slices.Clone(members)
	for _, m := range c.contacts() {
		if !slices.ContainsFunc(all, func(known Member) bool { return known.Address == m.Address }) {
			all = append(all, m)
		}
	}
	return all
}

func (c *Cluster) removedError(reason string) error {
	return fmt.Errorf("%w: %s; to add it again, empty %s and start it with --join", ErrRemoved, reason, c.config.DataDir)
}

// checkForStrangers refuses to be a cluster of one beside the cluster that the flags name, since
// callers would take the two for one.
func (c *Cluster) checkForStrangers(members []Member, probes []probe) error {
	id := c.identity.Load()
	for _, p := range probes {
		if p.Cluster == "" || p.Cluster == id.Cluster || slices.Contains(id.Supersedes, p.Cluster) || slices.Contains(p.Supersedes, id.Cluster) {
			continue
		}
		if len(members) == 1 && len(id.Supersedes) > 0 {
			return fmt.Errorf("the data directory %s holds the recovered cluster, so keep it; the server at %s belongs to another, %s: empty that cluster's servers, and start them with --join %s",
				c.config.DataDir, p.at, p.Cluster, c.config.Address)
		}
		if len(members) == 1 {
			return fmt.Errorf("the data directory %s belongs to the cluster %s, but the server at %s belongs to another cluster, %s; to join that one, use an empty --data-dir",
				c.config.DataDir, id.Cluster, p.at, p.Cluster)
		}
		c.config.Logger.Warn("a server named at start belongs to another cluster", "address", p.at, "cluster", p.Cluster)
	}
	return nil
}

// findDismissal returns why this server is no longer a member, if that is certain.
func (c *Cluster) findDismissal(ctx context.Context, probes []probe) string {
	id := c.identity.Load()
	for _, p := range probes {
		if slices.Contains(p.Supersedes, id.Cluster) {
			return fmt.Sprintf("%s carries the cluster on without it, after 'berth recover'", nameOf(p.Member))
		}
		// A probe may show an old or uncommitted list, so it is only a cue to ask the leader.
		if p.Cluster == id.Cluster && p.Leader.ID != "" && !includes(p.Members, id.Member) {
			if answer, err := c.apply(ctx, &p, false); err == nil && !includes(answer.Members, id.Member) {
				return "the members are now " + namesOf(answer.Members)
			}
		}
	}
	return ""
}

func (c *Cluster) noteMembers(members []Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range members {
		c.lastMember[m.Name()] = time.Now()
	}
	maps.DeleteFunc(c.lastMember, func(_ string, at time.Time) bool { return time.Since(at) > retryWindow })
	maps.DeleteFunc(c.lastSeen, func(name string, _ uint64) bool { return c.lastMember[name].IsZero() })
}

func (c *Cluster) wasLatelyMember(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.lastMember[name].IsZero()
}
