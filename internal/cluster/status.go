package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/api"
)

// Status asks every peer how it is. It needs no leader, and takes at most probeTimeout.
func (c *Cluster) Status(ctx context.Context) api.Status {
	members := c.members()
	probes := c.probeAll(ctx, members)
	self := c.self()
	status := api.Status{Cluster: self.Cluster, Server: c.config.Name, Role: self.Role, Term: self.Term, Revision: self.Revision}
	leader, isSelf, _ := c.Leader()
	healthyVoters, leaderAgrees := 0, false
	for i, m := range members {
		p := &probes[i]
		peer := api.Peer{Name: m.Name(), Address: m.Address, Role: api.PeerUnreachable, Voter: m.Voter, Version: p.Version}
		if p.err == nil {
			peer.Role = p.Role
		}
		if p.err = c.fault(m, p); p.err != nil {
			peer.Error = p.err.Error()
		} else if peer.Healthy = true; m.Voter {
			healthyVoters++
		}
		leaderAgrees = leaderAgrees || m.ID == leader.ID && peer.Healthy && p.Role == api.PeerLeader
		status.Peers = append(status.Peers, peer)
	}
	c.fillInLag(status.Peers, probes)
	// A leader that is cut off takes a moment to notice.
	spare := healthyVoters - majorityOf(members)
	if leaderAgrees && (spare >= 0 || !isSelf) {
		status.Leader, status.Quorum, status.CanLose = leader.Name(), true, max(0, spare)
	}
	return status
}

// fault says why a member is not healthy, going by its probe.
func (c *Cluster) fault(m Member, p *probe) error {
	switch cluster := c.ID(); {
	case errors.Is(p.err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s", probeTimeout)
	case p.err != nil:
		return p.err
	case cluster == "":
		return nil
	case p.Cluster != "" && p.Cluster != cluster:
		return fmt.Errorf("it belongs to another cluster, %s", p.Cluster)
	case p.Member != m.ID:
		return errors.New("it has lost its data directory, or is another server")
	}
	return nil
}

func (c *Cluster) fillInLag(peers []api.Peer, probes []probe) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var newest uint64
	for i, p := range probes {
		if p.err == nil {
			c.lastSeen[peers[i].Name], newest = p.Revision, max(newest, p.Revision)
		}
	}
	for i := range peers {
		peers[i].Lag = newest - min(newest, c.lastSeen[peers[i].Name])
	}
}

// Addresses returns where each member is, without asking any of them.
func (c *Cluster) Addresses() (addresses []string) {
	for _, m := range c.members() {
		addresses = append(addresses, m.Address)
	}
	return addresses
}
