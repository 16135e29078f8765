package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/state"
)

const (
	authorizationHeader = "Authorization"
	bearerScheme        = "Bearer "

	anonymous        = "anonymous"
	certificateActor = "server-certificate"
)

// Access says whom a server lets in.
type Access struct {
	// Identity is nil on a server without TLS, which asks nobody who they are.
	Identity *pki.Identity
	// FirstToken is an admin's for as long as the cluster has never had a token.
	FirstToken *state.SecretHash
	// LocalAddresses, if set, hold the only names beside loopback's that a request may be addressed to.
	LocalAddresses []string
}

// admit finds out who is calling, and refuses a caller that a rule has no place for. For a token
// that this server knows, that takes one hash and one look-up, with no lock and no allocation.
func (a *API) admit(c *call, r rule) error {
	identity := a.access.Identity
	switch {
	case identity == nil:
		return nil
	case (r.peersOnly || c.r.Header.Get(forwardedHeader) != "") && !identity.IsPeer(c.r.TLS):
		return problem.New(api.CodeForbidden, "only a server of this cluster may send this request, with its certificate")
	case r.public, r.peersOnly:
		return nil
	}
	header := c.r.Header.Get(authorizationHeader)
	if len(header) <= len(bearerScheme) || !strings.EqualFold(header[:len(bearerScheme)], bearerScheme) {
		return problem.New(api.CodeUnauthorized, "this server needs a token, as in 'Authorization: Bearer TOKEN'")
	}
	given := strings.TrimSpace(header[len(bearerScheme):])
	if given == secret.Certificate && identity.IsPeer(c.r.TLS) {
		c.certified = true
		return nil
	}
	if !secret.WellFormed(given) {
		return problem.New(api.CodeUnauthorized, "that is not a token: %v", secret.ErrMalformed)
	}
	if err := a.identify(c, secret.Hash(given)); err != nil {
		return err
	}
	return r.checkRole(c)
}

func (a *API) identify(c *call, hash state.SecretHash) error {
	st, _ := a.committed.State()
	if c.token = a.tokenIn(st, hash); c.token == nil {
		// The token may be newer than this server's state.
		if err := a.awaitNewTokens(c); err != nil {
			return err
		}
		st, _ = a.committed.State()
		if c.token = a.tokenIn(st, hash); c.token == nil {
			return problem.New(api.CodeUnauthorized, "this cluster has no such token; it may have been revoked")
		}
	}
	return a.checkToken(c, st)
}

func (a *API) isFirstToken(st *state.State, hash state.SecretHash) bool {
	return !st.HadTokens && a.access.FirstToken != nil && *a.access.FirstToken == hash
}

// tokenIn knows the first token before the leader has stored it, so that an operator can ask why a
// cluster does not form.
func (a *API) tokenIn(st *state.State, hash state.SecretHash) *state.Token {
	if a.isFirstToken(st, hash) {
		return &state.Token{Name: engine.FirstTokenName, Role: api.TokenAdmin, Hash: hash}
	}
	return st.TokenByHash(hash)
}

// checkToken says why a state no longer honours a call's token. It is asked again of whatever state an
// answer is drawn from, since the one that admitted the call may have been behind.
func (a *API) checkToken(c *call, st *state.State) error {
	if c.token == nil || a.isFirstToken(st, c.token.Hash) {
		return nil
	}
	if refusal := engine.CheckToken(st, c.token, time.Now()); refusal != nil {
		return refusal
	}
	return nil
}

// checkTokenAsLeader is for the changes that do not pass through the engine, which checks for itself.
func (a *API) checkTokenAsLeader(ctx context.Context, c *call) error {
	if c.token == nil {
		return nil
	}
	if _, err := a.leader.ReadRevision(ctx); errors.Is(err, leader.ErrUnknown) {
		return leader.ErrNotDone
	} else if err != nil {
		return err
	}
	st, _ := a.committed.State()
	return a.checkToken(c, st)
}

// actor names the caller in events. Without TLS, it is known only by what it does.
func (c *call) actor(unknown string) string {
	switch {
	case c.token != nil:
		return "token:" + c.token.Name
	case c.certified:
		return certificateActor
	}
	return unknown
}

// keySpace keeps one token's idempotency keys apart from another's.
func (c *call) keySpace() []byte {
	if c.token == nil {
		return nil
	}
	return c.token.Hash[:]
}

// awaitNewTokens returns once this server has every token that was created before the call.
func (a *API) awaitNewTokens(c *call) error {
	if err := a.lanes.unknownTokens.enter(c, 1); err != nil {
		return err
	}
	defer c.leaveLanes()
	if c.r.Header.Get(forwardedHeader) != "" { // its forwarder does the waiting
		_, err := a.readAside(c)
		return err
	}
	err := a.awaitSharedRead(c.r.Context())
	if errors.Is(err, api.CodeNoQuorum) {
		return problem.New(api.CodeNoQuorum, "this server does not know the token, and cannot catch up with a leader to learn of it; "+
			"ask another, or use a server's certificate (--as-server)")
	}
	return err
}

// readAside is a read on the way to a call's own work, so its failure leaves no write in doubt.
func (a *API) readAside(c *call) (*state.State, error) {
	aside := &call{r: new(*c.r), stale: c.stale}
	aside.r.Method = http.MethodGet
	return a.read(aside)
}
