// Package health judges the members by their answers to probes, and builds the cluster's status.
package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/formats"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

// Monitor remembers what each member last reported. It is safe for concurrent use.
type Monitor struct {
	node    *node.Node
	formats *formats.Registry

	mu       sync.Mutex
	lastSeen map[string]uint64 // each member's revision when it last answered, by name
}

// NewMonitor returns the monitor of a node's members.
func NewMonitor(n *node.Node, known *formats.Registry) *Monitor {
	return &Monitor{node: n, formats: known, lastSeen: map[string]uint64{}}
}

// Status asks every peer how it is. It needs no leader, and takes at most peer.ProbeTimeout.
func (h *Monitor) Status(ctx context.Context) api.Status {
	members := h.node.Members()
	probes := h.node.ProbeAll(ctx, members)
	self := h.node.Report()
	status := api.Status{Cluster: self.Cluster, Server: h.node.Book().Name, Role: self.Role, Term: self.Term, Revision: self.Revision}
	leader, isSelf, _ := h.node.Leader()
	healthyVoters, leaderAgrees := 0, false
	for i, m := range members {
		p := &probes[i]
		peer := api.Peer{Name: m.Name(), Address: m.Address, Role: api.PeerUnreachable, Voter: m.Voter, Version: p.Version, MaxFormat: h.formats.Of(m.ID)}
		if p.Err == nil {
			peer.Role, peer.MaxFormat = p.Role, p.Reads()
		}
		p.Err = h.Fault(m, p)
		peer.Healthy = p.Err == nil
		if !peer.Healthy {
			peer.Error = p.Err.Error()
		} else if m.Voter {
			healthyVoters++
		}
		leaderAgrees = leaderAgrees || m.ID == leader.ID && peer.Healthy && p.Role == api.PeerLeader
		status.Peers = append(status.Peers, peer)
	}
	h.fillInLag(status.Peers, probes)
	// A leader that is cut off takes a moment to notice.
	spare := healthyVoters - members.Majority()
	if leaderAgrees && (spare >= 0 || !isSelf) {
		status.Leader, status.Quorum, status.CanLose = leader.Name(), true, max(0, spare)
	}
	return status
}

// Fault says why a member is not healthy, going by its probe.
func (h *Monitor) Fault(m member.Member, p *peer.Probe) error {
	switch cluster := h.node.Identity().Cluster; {
	case errors.Is(p.Err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s", peer.ProbeTimeout)
	case p.Err != nil:
		return p.Err
	case cluster == "":
		return nil
	case p.Cluster != "" && p.Cluster != cluster:
		return fmt.Errorf("it belongs to another cluster, %s", p.Cluster)
	case p.Member != m.ID:
		return errors.New("it has lost its data directory, or is another server")
	}
	return nil
}

func (h *Monitor) fillInLag(peers []api.Peer, probes []peer.Probe) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.lastSeen, func(name string, _ uint64) bool {
		return !slices.ContainsFunc(peers, func(p api.Peer) bool { return p.Name == name })
	})
	var newest uint64
	for i, p := range probes {
		if p.Err == nil {
			h.lastSeen[peers[i].Name], newest = p.Revision, max(newest, p.Revision)
		}
	}
	for i := range peers {
		peers[i].Lag = newest - min(newest, h.lastSeen[peers[i].Name])
	}
}
