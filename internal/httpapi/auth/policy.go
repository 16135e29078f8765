package auth

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// Policy says who may call a route on a server with TLS. The zero Policy admits no token.
type Policy struct {
	// Public routes need no credentials, and PeersOnly ones need a server's certificate.
	Public, PeersOnly bool
	// OpenToRemoved has a PeersOnly route take the certificate of a removed server too.
	OpenToRemoved bool
	// Roles starts with the weakest, which a refusal names. A reviewer must also pass CheckWrite.
	Roles []api.TokenRole
	// Agent, unless it is NoAgent, also admits the agent of the host that a request concerns.
	Agent HostSource
}

// HostSource says where a request names the one host that it concerns.
type HostSource uint8

// The sources of a host.
const (
	NoAgent HostSource = iota
	HostInPath
	HostInQuery
	HostOfPlacement
	HostsOfReports // which the engine checks as it decides
	HostsOfBatch   // where each request is checked by its own route's policy
	AnyHost        // the request concerns none
)

// OrAgentOf returns a policy that also admits the agent of a host.
func (p Policy) OrAgentOf(host HostSource) Policy {
	p.Agent = host
	return p
}

// OrBridge returns a policy that also admits a bridge, which the engine then holds to reports and fixed workloads.
func (p Policy) OrBridge() Policy {
	p.Roles = append(slices.Clone(p.Roles), api.TokenBridge)
	return p
}

// CheckRole refuses a caller whose token has a role that the policy does not admit. It is for a caller that Authenticate
// has let in, so one without a token needs none.
func (p Policy) CheckRole(c Caller) error {
	switch t := c.Token; {
	case t == nil, slices.Contains(p.Roles, t.Role), c.IsAgent() && p.Agent != NoAgent:
		return nil
	case len(p.Roles) == 0:
		return problem.New(api.CodeForbidden, "no token may call this route")
	case p.Agent != NoAgent:
		return problem.New(api.CodeForbidden, "the token %s has the role %s, and this needs %s, or the host's agent", t.Name, t.Role, p.Roles[0])
	default:
		return problem.New(api.CodeForbidden, "the token %s has the role %s, and this needs %s", t.Name, t.Role, p.Roles[0])
	}
}
