package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/version"
)

// The routes that servers use among themselves. They are no part of the API.
const (
	probePath   = "/internal/probe"
	suspectPath = "/internal/suspect"
	raftPath    = "/internal/raft"
)

const (
	probeTimeout  = 500 * time.Millisecond
	maxProbeBytes = 64 << 10
)

// Routes returns the handlers, all for GET, that the other servers expect on this one's port.
func (c *Cluster) Routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		probePath:   func(w http.ResponseWriter, _ *http.Request) { answer(w, c.self()) },
		suspectPath: c.serveSuspect,
		raftPath:    c.stream.serveUpgrade,
	}
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // a peer that has gone needs no answer
}

// probe is what a server says of itself.
type probe struct {
	identity
	Listed    string   `json:"listed"`
	Role      api.Role `json:"role"`
	Term      uint64   `json:"term"`
	Revision  uint64   `json:"revision"`
	LastIndex uint64   `json:"lastIndex"`
	Version   string   `json:"version"`

	err error
}

func (c *Cluster) self() probe {
	p := probe{
		identity: *c.identity.Load(), Listed: namesOf(c.listedPeers()), Role: api.RoleForming,
		Revision: c.config.Revision(), Version: version.String(),
	}
	if r := c.raft.Load(); r != nil {
		p.Term, p.LastIndex = r.CurrentTerm(), r.LastIndex()
		switch r.State() {
		case raft.Leader:
			p.Role = api.RoleLeader
		case raft.Candidate:
			p.Role = api.RoleCandidate
		default:
			p.Role = api.RoleFollower
		}
	}
	return p
}

func (c *Cluster) probe(ctx context.Context, m Member, timeout time.Duration) (p probe) {
	if m.Name() == c.config.Name {
		return c.self()
	}
	p.err = c.ask(ctx, m, probePath, timeout, &p)
	return p
}

func (c *Cluster) probeAll(ctx context.Context, members []Member, timeout time.Duration) []probe {
	probes := make([]probe, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { probes[i] = c.probe(ctx, m, timeout) })
	}
	asking.Wait()
	return probes
}

func (c *Cluster) ask(ctx context.Context, m Member, target string, timeout time.Duration, into any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.Address+target, nil)
	if err != nil {
		return err
	}
	response, err := c.client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProbeBytes))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s answered %s, and is not a Berth server", m.Address, response.Status)
	}
	return nil
}
