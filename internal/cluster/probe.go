package cluster

import (
	"bytes"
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
	joinPath    = "/internal/join"
	raftPath    = "/internal/raft"
)

const (
	probeTimeout  = 500 * time.Millisecond
	maxProbeBytes = 64 << 10
)

// Route is a handler that the other servers expect on this one's port.
type Route struct {
	Method, Path string
	Handler      http.HandlerFunc
}

// Routes returns the routes that servers use among themselves.
func (c *Cluster) Routes() []Route {
	return []Route{
		{http.MethodGet, probePath, func(w http.ResponseWriter, _ *http.Request) { answer(w, c.self()) }},
		{http.MethodGet, suspectPath, c.serveSuspect},
		{http.MethodPost, joinPath, c.serveJoin},
		{http.MethodGet, raftPath, c.stream.serveUpgrade},
	}
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // a peer that has gone needs no answer
}

// probe is what a server says of itself.
type probe struct {
	identity
	Listed    string       `json:"listed"`
	Joining   bool         `json:"joining"`
	Address   string       `json:"address"`
	Members   []Member     `json:"members"`
	Leader    Member       `json:"leader"`
	Role      api.PeerRole `json:"role"`
	Term      uint64       `json:"term"`
	Revision  uint64       `json:"revision"`
	LastIndex uint64       `json:"lastIndex"`
	Version   string       `json:"version"`

	at  string // the address that was asked
	err error
}

func (c *Cluster) self() probe {
	p := probe{
		identity: *c.identity.Load(), Listed: namesOf(c.listedPeers()), Joining: len(c.config.Join) > 0, Role: api.PeerForming,
		Revision: c.config.Revision(), Version: version.String(), Address: c.config.Address, at: c.config.Address,
	}
	if r := c.raft.Load(); r != nil {
		p.Term, p.LastIndex = r.CurrentTerm(), r.LastIndex()
		p.Members, p.Leader = c.members(), c.tenure.Load().leader
		switch r.State() {
		case raft.Leader:
			p.Role = api.PeerLeader
		case raft.Candidate:
			p.Role = api.PeerCandidate
		default:
			p.Role = api.PeerFollower
		}
	}
	return p
}

func (c *Cluster) probe(ctx context.Context, m Member, timeout time.Duration) (p probe) {
	if m.Name() == c.config.Name {
		return c.self()
	}
	p.at, p.err = m.Address, c.ask(ctx, m, probePath, timeout, &p)
	return p
}

func (c *Cluster) probeAll(ctx context.Context, members []Member) []probe {
	probes := make([]probe, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { probes[i] = c.probe(ctx, m, probeTimeout) })
	}
	asking.Wait()
	return probes
}

func (c *Cluster) ask(ctx context.Context, m Member, target string, timeout time.Duration, into any) error {
	return c.exchange(ctx, http.MethodGet, m, target, timeout, nil, into)
}

func (c *Cluster) exchange(ctx context.Context, method string, m Member, target string, timeout time.Duration, question, into any) error {
	var sent bytes.Buffer
	if question != nil {
		if err := json.NewEncoder(&sent).Encode(question); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+m.Address+target, &sent)
	if err != nil {
		return err
	}
	response, err := c.client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProbeBytes))
	if response.StatusCode == http.StatusBadRequest && response.ProtoMinor == 0 {
		return errSpeaksTLS // this is how net/http answers plain text on a TLS port
	}
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s answered %s, and is not a Berth server", m.Address, response.Status)
	}
	return nil
}
