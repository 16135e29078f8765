package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

// keepServersFor spares each heartbeat a look at Raft's configuration.
const keepServersFor = 250 * time.Millisecond

type keptServers struct {
	api.Servers
	at time.Time
}

// servers returns where the voters were a moment ago.
func (a *API) servers() *api.Servers {
	kept := a.keptServers.Load()
	if kept == nil || time.Since(kept.at) > keepServersFor {
		st, _ := a.committed.State()
		kept = &keptServers{api.Servers{Cluster: st.ClusterOr(a.cluster.ID()), Addresses: a.cluster.VoterAddresses()}, time.Now()}
		digest := sha256.Sum256(fmt.Append(nil, kept.Cluster, kept.Addresses))
		kept.Tag = hex.EncodeToString(digest[:6])
		a.keptServers.Store(kept)
	}
	return &kept.Servers
}

// getServers asks the leader, whose tag is the one in heartbeats.
func (a *API) getServers(c *call) error {
	return a.onLeader(c, func(context.Context) error { return c.respond(http.StatusOK, a.servers()) })
}
