package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

const formingPoll = 100 * time.Millisecond

// form waits until this server belongs to a cluster. One forms only when every listed peer answers
// that it is empty: a bare majority of empty servers could overwrite the survivor of an old one.
func (c *Cluster) form(ctx context.Context) error {
	for waitingFor := ""; c.ID() == ""; {
		id, err := c.agreeOnFounders(ctx)
		if err == nil {
			c.config.Logger.Info("the cluster has formed", "cluster", id.Cluster, "servers", namesOf(id.Founders))
			return c.saveIdentity(id)
		}
		if err.Error() != waitingFor && ctx.Err() == nil {
			waitingFor = err.Error()
			c.config.Logger.Info("waiting to form a cluster", "reason", waitingFor)
		}
		if !pause(ctx, formingPoll) {
			break
		}
	}
	return nil
}

// agreeOnFounders returns the identity that every peer arrives at, or what stands in the way.
func (c *Cluster) agreeOnFounders(ctx context.Context) (identity, error) {
	id, listed := *c.identity.Load(), c.listedPeers()
	var unready, formed error
	for i, p := range c.probeAll(ctx, listed, probeTimeout) {
		name := listed[i].Name()
		switch {
		case p.err != nil:
			unready = cmp.Or(unready, fmt.Errorf("%s does not answer at %s", name, listed[i].Address))
		case nameOf(p.Member) != name:
			unready = cmp.Or(unready, fmt.Errorf("the server at %s is %s, not %s; check --peers", listed[i].Address, nameOf(p.Member), name))
		case slices.ContainsFunc(p.Founders, func(m Member) bool { return m.ID == id.Member }):
			id.Cluster, id.Founders = p.Cluster, p.Founders // it saw us all empty before we saw it
			return id, nil
		case p.Cluster != "":
			formed = cmp.Or(formed, fmt.Errorf("%s belongs to the cluster %s, which formed without this data directory", name, p.Cluster))
		case p.Listed != namesOf(listed):
			unready = cmp.Or(unready, fmt.Errorf("%s lists the peers %s; give every server the same --peers", name, p.Listed))
		default:
			id.Founders = append(id.Founders, Member{p.Member, listed[i].Address, true})
		}
	}
	hash := sha256.New()
	for _, m := range id.Founders {
		hash.Write([]byte(m.ID + "\n"))
	}
	id.Cluster = hex.EncodeToString(hash.Sum(nil)[:8])
	return id, cmp.Or(formed, unready)
}
