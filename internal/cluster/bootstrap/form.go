// Package bootstrap is a server's own side of membership: forming a cluster, joining one, and finding
// out that it has been removed. The leader's side is package membership.
package bootstrap

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
	"github.com/berth/berth/internal/cluster/store"
)

const formingPoll = 100 * time.Millisecond

// Bootstrapper finds a server's cluster.
type Bootstrapper struct {
	node   *node.Node
	store  *store.Store
	client *peer.Client
	logger hclog.Logger
	// invited is set once this server has reason to ask to be added. Only Form uses it.
	invited bool
}

// New returns the Bootstrapper of a node.
func New(n *node.Node, st *store.Store, client *peer.Client, logger hclog.Logger) *Bootstrapper {
	return &Bootstrapper{node: n, store: st, client: client, logger: logger}
}

// Form waits until this server belongs to a cluster, by forming one or by joining one.
func (b *Bootstrapper) Form(ctx context.Context) error {
	for waitingFor := ""; b.node.Identity().Cluster == ""; {
		id, err := b.findCluster(ctx)
		if errors.Is(err, ErrRemoved) {
			return err
		}
		if err == nil && len(id.Joined) > 0 {
			b.logger.Info("joined the cluster", "cluster", id.Cluster, "servers", id.Joined.Names())
			return b.store.SaveIdentity(id)
		} else if err == nil {
			b.logger.Info("the cluster has formed", "cluster", id.Cluster, "servers", id.Founders.Names())
			return b.store.SaveIdentity(id)
		}
		if err.Error() != waitingFor && ctx.Err() == nil {
			waitingFor = err.Error()
			b.logger.Info("waiting to form a cluster, or to join one", "reason", waitingFor)
		}
		if !node.Pause(ctx, formingPoll) {
			break
		}
	}
	return nil
}

// findCluster returns this server's identity as a member, or what stands in the way.
func (b *Bootstrapper) findCluster(ctx context.Context) (member.Identity, error) {
	id, contacts := b.node.Identity(), b.node.Book().Contacts()
	probes := b.node.ProbeAll(ctx, contacts)
	var formed []peer.Probe
	var fault error
	for i, p := range probes {
		switch name := contacts[i].Name(); {
		case p.Founders.Includes(id.Member):
			// That peer has formed the cluster already, with this server in it.
			id.Cluster, id.Founders, id.FormedFormat = p.Cluster, p.Founders, p.FormedFormat
			return id, nil
		case peer.IsTLSFault(p.Err):
			fault = fmt.Errorf("the server at %s and this one do not agree on TLS: %w", p.At, p.Err)
		case p.Cluster != "" && (name == "" || name == member.NameOf(p.Member)):
			formed = append(formed, p)
		}
	}
	switch {
	case len(formed) > 0:
		return b.join(ctx, formed)
	case fault != nil:
		return id, fault
	case len(b.node.Book().Join) > 0:
		return id, fmt.Errorf("no member of a cluster answers at %s", strings.Join(b.node.Book().Join, ", "))
	}
	return agreeOnFounders(id, contacts, probes)
}

// agreeOnFounders returns the identity that every peer arrives at. A cluster forms only when every
// listed peer answers that it is empty: a bare majority of empty servers could overwrite the
// survivor of an old one.
func agreeOnFounders(id member.Identity, listed member.List, probes []peer.Probe) (member.Identity, error) {
	hash := sha256.New()
	for i, p := range probes {
		switch name := listed[i].Name(); {
		case p.Err != nil:
			return id, fmt.Errorf("%s does not answer at %s", name, listed[i].Address)
		case member.NameOf(p.Member) != name:
			return id, fmt.Errorf("the server at %s is %s, not %s; check --peers", listed[i].Address, member.NameOf(p.Member), name)
		case p.Listed != listed.Names():
			return id, fmt.Errorf("%s lists the peers %s; give every server the same --peers", name, p.Listed)
		case p.Joining:
			return id, fmt.Errorf("%s was started with --join, so it forms no cluster", name)
		}
		id.Founders = append(id.Founders, member.Member{ID: p.Member, Address: listed[i].Address, Voter: true})
		id.FormedFormat = min(cmp.Or(id.FormedFormat, p.Reads()), p.Reads())
		hash.Write([]byte(p.Member + "\n"))
	}
	id.Cluster = hex.EncodeToString(hash.Sum(nil)[:member.ClusterIDBytes])
	return id, nil
}
