package httpapi

import (
	"slices"
	"strconv"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// rule says who may call a route on a server with TLS. The zero rule admits nobody.
type rule struct {
	public, peersOnly bool
	roles             []api.TokenRole
	// agent, if set, also admits an agent, for the host that the request concerns.
	agent scope
}

// scope returns the one host that a request concerns.
type scope func(*API, *call) (host string, err error)

var (
	anyone       = rule{public: true}
	peer         = rule{peersOnly: true}
	viewer       = rule{roles: []api.TokenRole{api.TokenViewer, api.TokenOrchestrator, api.TokenAdmin}}
	orchestrator = rule{roles: []api.TokenRole{api.TokenOrchestrator, api.TokenAdmin}}
	admin        = rule{roles: []api.TokenRole{api.TokenAdmin}}
)

func (r rule) orAgentOf(host scope) rule {
	r.agent = host
	return r
}

// checkRole comes before the request is parsed, and checkHost after.
func (r rule) checkRole(c *call) error {
	switch t := c.token; {
	case t == nil, slices.Contains(r.roles, t.Role), t.Role == api.TokenAgent && r.agent != nil:
		return nil
	case len(r.roles) == 0:
		return problem.New(api.CodeForbidden, "no token may call this route")
	case r.agent != nil:
		return problem.New(api.CodeForbidden, "the token %s has the role %s, and this needs %s, or the host's agent", t.Name, t.Role, r.roles[0])
	default:
		return problem.New(api.CodeForbidden, "the token %s has the role %s, and this needs %s", t.Name, t.Role, r.roles[0])
	}
}

func (r rule) checkHost(a *API, c *call) error {
	t := c.token
	if t == nil || t.Role != api.TokenAgent {
		return nil
	}
	host, err := r.agent(a, c)
	if err == nil && t.Host != "" && t.Host != host {
		return problem.New(api.CodeForbidden, "the token %s is for the host %s, and no other", t.Name, t.Host)
	}
	return err
}

func hostInPath(_ *API, c *call) (string, error) { return c.name, nil }

func hostInQuery(_ *API, c *call) (string, error) {
	if c.filter.Host == "" {
		return "", problem.New(api.CodeForbidden, "the token %s is an agent's, so it must ask for one host's; add host=NAME", c.token.Name)
	}
	return c.filter.Host, nil
}

// hostOfPlacement needs no fresh state, since an id never changes host and is never issued again. One
// that has ended is nobody's, and is let through so that a retry gets its first answer.
func hostOfPlacement(a *API, c *call) (string, error) {
	id := c.id
	st, _ := a.committed.State()
	if id > st.LastPlacement {
		var err error
		if st, err = a.readAside(c); err != nil {
			return "", err
		}
	}
	if p := st.Placement(id); p != nil {
		return p.Host, nil
	} else if id > st.LastPlacement {
		return "", problem.NotFound("placement", strconv.FormatUint(id, 10))
	}
	return c.token.Host, nil
}
