package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

const (
	formingPoll    = 100 * time.Millisecond
	clusterIDBytes = 8
)

// form waits until this server belongs to a cluster, by forming one or by joining one.
func (c *Cluster) form(ctx context.Context) error {
	for waitingFor := ""; c.ID() == ""; {
		id, err := c.findCluster(ctx)
		if err == nil && len(id.Joined) > 0 {
			c.config.Logger.Info("joined the cluster", "cluster", id.Cluster, "servers", namesOf(id.Joined))
			return c.saveIdentity(id)
		} else if err == nil {
			c.config.Logger.Info("the cluster has formed", "cluster", id.Cluster, "servers", namesOf(id.Founders))
			return c.saveIdentity(id)
		}
		if err.Error() != waitingFor && ctx.Err() == nil {
			waitingFor = err.Error()
			c.config.Logger.Info("waiting to form a cluster, or to join one", "reason", waitingFor)
		}
		if !pause(ctx, formingPoll) {
			break
		}
	}
	return nil
}

// findCluster returns this server's identity as a member, or what stands in the way.
func (c *Cluster) findCluster(ctx context.Context) (identity, error) {
	id, contacts := *c.identity.Load(), c.contacts()
	probes := c.probeAll(ctx, contacts)
	var formed []probe
	var fault error
	for i, p := range probes {
		switch name := contacts[i].Name(); {
		case includes(p.Founders, id.Member):
			id.Cluster, id.Founders = p.Cluster, p.Founders // it saw us all empty before we saw it
			return id, nil
		case isTLSFault(p.err):
			fault = fmt.Errorf("the server at %s and this one do not agree on TLS: %w", p.at, p.err)
		case p.Cluster != "" && (name == "" || name == nameOf(p.Member)):
			formed = append(formed, p)
		}
	}
	switch {
	case len(formed) > 0:
		return c.join(ctx, formed)
	case fault != nil:
		return id, fault
	case len(c.config.Join) > 0:
		return id, fmt.Errorf("no member of a cluster answers at %s", strings.Join(c.config.Join, ", "))
	}
	return agreeOnFounders(id, contacts, probes)
}

// agreeOnFounders returns the identity that every peer arrives at. A cluster forms only when every
// listed peer answers that it is empty: a bare majority of empty servers could overwrite the
// survivor of an old one.
func agreeOnFounders(id identity, listed []Member, probes []probe) (identity, error) {
	hash := sha256.New()
	for i, p := range probes {
		switch name := listed[i].Name(); {
		case p.err != nil:
			return id, fmt.Errorf("%s does not answer at %s", name, listed[i].Address)
		case nameOf(p.Member) != name:
			return id, fmt.Errorf("the server at %s is %s, not %s; check --peers", listed[i].Address, nameOf(p.Member), name)
		case p.Listed != namesOf(listed):
			return id, fmt.Errorf("%s lists the peers %s; give every server the same --peers", name, p.Listed)
		case p.Joining:
			return id, fmt.Errorf("%s was started with --join, so it forms no cluster", name)
		}
		id.Founders = append(id.Founders, Member{p.Member, listed[i].Address, true})
		hash.Write([]byte(p.Member + "\n"))
	}
	id.Cluster = hex.EncodeToString(hash.Sum(nil)[:clusterIDBytes])
	return id, nil
}
