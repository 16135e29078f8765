package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/peer"
)

// ErrRemoved marks the error with which a server stops because it is no longer a member.
var ErrRemoved = errors.New("this server was removed from its cluster")

// CheckNotRemoved fails if this server has recorded its own removal.
func (b *Bootstrapper) CheckNotRemoved() error {
	if reason := b.node.Identity().Removed; reason != "" {
		return b.removedError(reason)
	}
	return nil
}

// DetectRemoval returns ErrRemoved, and records it, if the probes lead to proof that this server is no
// longer a member. Raft does not tell a server that was down or cut off when it was removed.
func (b *Bootstrapper) DetectRemoval(ctx context.Context, probes []peer.Probe) error {
	if reason := b.removalReason(ctx, probes); reason != "" {
		return b.recordRemoval(reason)
	}
	return nil
}

func (b *Bootstrapper) recordRemoval(reason string) error {
	id := b.node.Identity()
	id.Removed = reason
	return errors.Join(b.removedError(reason), b.store.SaveIdentity(id))
}

// WithContacts returns the members, followed by any other servers that were named at start.
func (b *Bootstrapper) WithContacts(members member.List) member.List {
	all := slices.Clone(members)
	for _, m := range b.node.Book().Contacts() {
		if !slices.ContainsFunc(all, func(known member.Member) bool { return known.Address == m.Address }) {
			all = append(all, m)
		}
	}
	return all
}

func (b *Bootstrapper) removedError(reason string) error {
	return fmt.Errorf("%w: %s; to add it again, empty %s and start it with --join", ErrRemoved, reason, b.store.Dir())
}

// CheckForOtherCluster refuses to be a cluster of one beside the cluster that the flags name, since
// callers would take the two for one.
func (b *Bootstrapper) CheckForOtherCluster(members member.List, probes []peer.Probe) error {
	id := b.node.Identity()
	for _, p := range probes {
		if p.Cluster == "" || p.Cluster == id.Cluster || slices.Contains(id.Supersedes, p.Cluster) || slices.Contains(p.Supersedes, id.Cluster) {
			continue
		}
		if len(members) == 1 && len(id.Supersedes) > 0 {
			return fmt.Errorf("the data directory %s holds the recovered cluster, so keep it; the server at %s belongs to another, %s: empty that cluster's servers, and start them with --join %s",
				b.store.Dir(), p.At, p.Cluster, b.node.Book().Address)
		}
		if len(members) == 1 {
			return fmt.Errorf("the data directory %s belongs to the cluster %s, but the server at %s belongs to another cluster, %s; to join that one, use an empty --data-dir",
				b.store.Dir(), id.Cluster, p.At, p.Cluster)
		}
		b.logger.Warn("a server named at start belongs to another cluster", "address", p.At, "cluster", p.Cluster)
	}
	return nil
}

// removalReason returns why this server is no longer a member, if that is certain.
func (b *Bootstrapper) removalReason(ctx context.Context, probes []peer.Probe) string {
	id := b.node.Identity()
	for _, p := range probes {
		if slices.Contains(p.Supersedes, id.Cluster) {
			return fmt.Sprintf("%s carries the cluster on without it, after 'berth recover'", member.NameOf(p.Member))
		}
		// A probe may show an old or uncommitted list, so it is only a cue to ask the leader.
		if p.Cluster == id.Cluster && p.Leader.ID != "" && !p.Members.Includes(id.Member) {
			if answer, err := b.askLeader(ctx, &p, false); err == nil && !answer.Members.Includes(id.Member) {
				return "the members are now " + answer.Members.Names()
			}
		}
	}
	return ""
}
