package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/audit"
)

// freshnessWait is how long a route that reports on this server alone waits to be up to date.
const freshnessWait = time.Second

func (a *API) status(c *call) error {
	status := a.cluster.Status(c.r.Context())
	st, _ := a.committed.State()
	status.Cluster, status.Brake = st.ClusterOr(status.Cluster), st.Braked()
	status.Attention = a.attention.Find(st, status.Peers, time.Now())
	return c.respond(http.StatusOK, status)
}

// catchUp briefly tries to bring this server up to date, and reports whether the leader is in reach.
func (a *API) catchUp(c *call) bool {
	if member, _, _ := a.cluster.Leader(); member.ID == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), freshnessWait)
	defer cancel()
	_, err := a.catchUps.Ask(ctx, struct{}{})
	// If a busy leader made every follower unready, a load balancer would send their callers to it.
	return err == nil || errors.Is(err, api.CodeBusy)
}

// audit answers with or without a quorum, since it names the revision that it checked.
func (a *API) audit(c *call) error {
	if !c.stale {
		a.catchUp(c)
	}
	select {
	case a.auditing <- struct{}{}:
		defer func() { <-a.auditing }()
	case <-c.r.Context().Done():
		return c.abandoned()
	}
	st, _ := a.committed.State()
	if err := a.auth.Recheck(c.caller, st); err != nil {
		return err
	}
	if err := c.abandoned(); err != nil {
		return err
	}
	digest, err := fsm.Digest(st)
	if err = cmp.Or(err, c.abandoned()); err != nil {
		return err
	}
	return c.respond(http.StatusOK, api.Audit{Revision: st.Revision, Violations: audit.Check(st), Breaches: audit.Breaches(st), Digest: digest})
}
