package httpapi

import (
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/httpapi/auth"
)

// Routes returns every route that a server has, as "METHOD PATH".
func Routes() (routes []string) {
	for _, r := range (&API{cluster: new(cluster.Cluster)}).allRoutes() {
		routes = append(routes, r.method+" "+r.path)
	}
	return routes
}

// Terms are a route's query parameters, and who may call it.
type Terms struct {
	Parameters []string
	Roles      []string
	Public     bool
}

// RouteTerms returns the terms of each of Routes.
func RouteTerms() map[string]Terms {
	all := map[string]Terms{}
	for _, r := range (&API{cluster: new(cluster.Cluster)}).allRoutes() {
		terms := Terms{Parameters: r.parameters, Public: r.policy.Public}
		for _, role := range r.policy.Roles {
			terms.Roles = append(terms.Roles, string(role))
		}
		if r.policy.Agent != auth.NoAgent {
			terms.Roles = append(terms.Roles, string(api.TokenAgent))
		}
		all[r.method+" "+r.path] = terms
	}
	return all
}

// Health answers /healthz and /readyz.
type Health = health

// InBatch reports whether a batch takes one of Routes.
func InBatch(pattern string) bool {
	method, path, _ := strings.Cut(pattern, " ")
	return route{method: method, path: path}.inBatch()
}
