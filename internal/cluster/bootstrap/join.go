package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/peer"
)

// join asks the leader that some contacts know of to take this empty server in.
func (b *Bootstrapper) join(ctx context.Context, contacts []peer.Probe) (member.Identity, error) {
	id := b.node.Identity()
	// A mistake in --peers must not add a server to a cluster that has never heard of it.
	b.invited = b.invited || len(b.node.Book().Join) > 0 || slices.ContainsFunc(contacts, func(p peer.Probe) bool { return knowsOf(&p, b.node.Book().Name) })
	i := slices.IndexFunc(contacts, func(p peer.Probe) bool { return p.Leader.ID != "" })
	if i < 0 {
		return id, fmt.Errorf("%s belongs to the cluster %s, which formed without this data directory and has no leader to admit this server; "+
			"bring back a majority of its servers, or if they are lost, see 'berth recover'", member.NameOf(contacts[0].Member), contacts[0].Cluster)
	}
	answer, err := b.askLeader(ctx, &contacts[i], b.invited)
	switch {
	case err != nil:
		return id, err
	case answer.Removed:
		return id, b.recordRemoval("that was while it joined")
	case !answer.Members.Includes(id.Member):
		return id, fmt.Errorf("the cluster %s has no server named %s; run 'berth peer add %[2]s %s', or start this server with --join",
			answer.Cluster, b.node.Book().Name, b.node.Book().Address)
	}
	id.Cluster, id.Joined, id.Supersedes = answer.Cluster, answer.Members, answer.Supersedes
	return id, nil
}

func knowsOf(p *peer.Probe, name string) bool {
	_, known := slices.Concat(p.Members, p.Founders).Named(name)
	return known || slices.Contains(strings.Split(p.Listed, member.NameSeparator), name)
}

// askLeader sends a join request to the leader that a contact follows.
func (b *Bootstrapper) askLeader(ctx context.Context, contact *peer.Probe, admit bool) (answer peer.JoinResponse, err error) {
	leader := contact.Leader
	if leader.ID == contact.Member {
		leader.Address = contact.At
	} else if listed := b.node.Book().Peers[leader.Name()]; listed != "" {
		leader.Address = listed
	}
	answer, err = b.client.Join(ctx, leader.Address, peer.JoinRequest{Member: b.node.Identity().Member, Address: b.node.Book().Address, Admit: admit})
	switch {
	case err != nil:
		return answer, fmt.Errorf("ask the leader, %s: %w", leader.Name(), err)
	case answer.Refusal != "":
		return answer, errors.New(answer.Refusal)
	case answer.Cluster != contact.Cluster:
		return answer, fmt.Errorf("the server at %s belongs to another cluster than %s does", leader.Address, member.NameOf(contact.Member))
	}
	return answer, nil
}
