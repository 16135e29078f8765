// Package node is this server as one node of Raft: its identity, the members and the leader as it knows
// them, and its end of the log. The other parts of package cluster act through it.
package node

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/store"
	"github.com/berth/berth/internal/version"
)

// HeartbeatTimeout is also the election timeout and the leader's lease. Shorter ones cause elections on
// a busy machine; package election finds a dead leader sooner.
const HeartbeatTimeout = 500 * time.Millisecond

// Config is what a Node is made of.
type Config struct {
	Book     member.AddressBook
	Store    *store.Store // with its identity loaded
	Client   *peer.Client
	Revision func() uint64 // the revision that the FSM has applied
	// Describe adds to this server's report what only other parts know.
	Describe func(*peer.Report)
	// Observe is shown every probe that a server has answered.
	Observe func(peer.Probe)
	Logger  hclog.Logger
}

// Node is this server's view of its cluster. It is safe for concurrent use.
type Node struct {
	config Config
	raft   atomic.Pointer[raft.Raft]
	leader atomic.Pointer[knownLeader]
	// appending is held for each append. It is a lock that can be waited for with a context.
	appending *semaphore.Weighted
}

// New returns a Node whose Raft has not started.
func New(config Config) *Node {
	n := &Node{config: config, appending: semaphore.NewWeighted(1)}
	n.setLeader(member.Member{}, time.Time{})
	return n
}

// Attach gives the node its Raft, once the cluster has formed.
func (n *Node) Attach(r *raft.Raft) { n.raft.Store(r) }

// Raft returns nil until Attach is called.
func (n *Node) Raft() *raft.Raft { return n.raft.Load() }

// Book returns the names and addresses that were given at start.
func (n *Node) Book() member.AddressBook { return n.config.Book }

// Identity returns who this server is.
func (n *Node) Identity() member.Identity { return n.config.Store.Identity() }

// Members lists the servers by name, each at the address where this server reaches it.
func (n *Node) Members() (members member.List) {
	if r := n.Raft(); r != nil {
		members = member.FromConfiguration(r.GetConfiguration().Configuration())
	}
	if len(members) == 0 {
		id := n.Identity()
		members = slices.Concat(id.Founders, id.Joined)
	}
	if len(members) == 0 {
		return n.config.Book.Listed()
	}
	for i, m := range members {
		members[i].Address = n.config.Book.Locate(m.Name(), m.Address)
	}
	slices.SortFunc(members, func(a, b member.Member) int { return strings.Compare(a.Name(), b.Name()) })
	return members
}

// Revision returns the revision that the FSM has applied.
func (n *Node) Revision() uint64 { return n.config.Revision() }

// NeedsFollower reports whether this server leads, and cannot commit an entry without another server.
func (n *Node) NeedsFollower() bool {
	r, self := n.Raft(), n.Identity().Member
	return r != nil && r.State() == raft.Leader && slices.ContainsFunc(r.GetConfiguration().Configuration().Servers, func(s raft.Server) bool {
		return s.Suffrage == raft.Voter && s.ID != self
	})
}

// Report returns this server's answer to a probe.
func (n *Node) Report() peer.Report {
	book := n.config.Book
	report := peer.Report{
		Identity: n.Identity(), Listed: book.Listed().Names(), Joining: len(book.Join) > 0, Role: api.PeerForming,
		Revision: n.config.Revision(), Version: version.String(), Address: book.Address,
	}
	if r := n.Raft(); r != nil {
		report.Term, report.LastIndex = r.CurrentTerm(), r.LastIndex()
		report.Members, report.Leader = n.Members(), n.leader.Load().member
		switch r.State() {
		case raft.Leader:
			report.Role = api.PeerLeader
		case raft.Candidate:
			report.Role = api.PeerCandidate
		default:
			report.Role = api.PeerFollower
		}
	}
	n.config.Describe(&report)
	return report
}

// Probe asks a server for its report. This server answers for itself without a call.
func (n *Node) Probe(ctx context.Context, m member.Member, timeout time.Duration) (p peer.Probe) {
	if m.Name() == n.config.Book.Name {
		p = peer.Probe{Report: n.Report(), At: n.config.Book.Address, Sent: time.Now()}
	} else {
		p = n.config.Client.Probe(ctx, m.Address, timeout)
	}
	if p.Err == nil {
		n.config.Observe(p)
	}
	return p
}

// ProbeAll probes some servers at once, and takes at most peer.ProbeTimeout.
func (n *Node) ProbeAll(ctx context.Context, members member.List) []peer.Probe {
	return peer.ProbeEach(members, func(m member.Member) peer.Probe { return n.Probe(ctx, m, peer.ProbeTimeout) })
}
